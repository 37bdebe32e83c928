"""The one answer to "is this result stale?". The plan of a build, `status`, the report and the UI all ask here.

It also uses storage/outdated.py, which tells from the manifest alone what rests on data that was replaced.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice

from hwassets.lab.building.assets import Asset
from hwassets.lab.building.builds import BuildInputs, as_text
from hwassets.lab.building.hosts import is_elsewhere
from hwassets.lab.lab import FileSurvey, Lab
from hwassets.lab.partitions import Partition
from hwassets.lab.storage.entries import Materialized, stored_files
from hwassets.lab.storage.feeds import feed_updates
from hwassets.lab.storage.outdated import must_be_read_again, outdated_builds, sources_to_read_again
from hwassets.lab.storage.sources import Source
from hwassets.output.printing import listed

NEVER_BUILT = "it has not been built"
_HOST_FACTS = ("hardware", "meter")
_LATEST_OWNERS = 500
_NAMED_REASONS = 4


@dataclass(frozen=True)
class Stale:
    """Why one partition is stale."""

    reason: str
    """What to tell the user."""
    own: str | None = None
    """Why building it now would give another result: its code, settings, libraries or inputs have changed."""
    upstream: str | None = None
    """Why one of its inputs is stale itself."""
    old_input: str | None = None
    """The same, if that input rests on data that has since been replaced. Nothing should be built on it."""


class Staleness:
    """It caches its answers, so make a new one after the lab has changed."""

    def __init__(self, lab: Lab, assets: Sequence[Asset], survey: FileSurvey | None = None) -> None:
        """Without a `survey`, it makes one if it needs it."""
        self._lab, self._state, self._survey = lab, lab.state(), survey
        self._assets = {asset.name: asset for asset in assets}
        self._replaced_data = outdated_builds(self._state, self._state.current.values())
        self._of_built: dict[str, dict[Partition, Stale]] = {}

    def why_stale(self, asset: Asset, partitions: Iterable[Partition]) -> dict[Partition, Stale]:
        """Returns those of the partitions that are stale."""
        if asset.feed():
            reasons = self._imported_reasons(asset, partitions)
            return {partition: Stale(reason, own=reason) for partition, reason in reasons.items()}
        found = {}
        for inputs in asset.all_build_inputs(self._lab, partitions):
            last = self._state.current.get((asset.name, inputs.partition))
            own = self._difference(asset, last, inputs) if last else NEVER_BUILT
            upstream = _first_of(
                {built.materialization_id: self.of_build(built) for built in inputs.builds}, inputs.builds
            )
            replaced = self._replaced_data.get(last.materialization_id) if last else None
            # The replaced file says more than "its sources changed".
            if reason := (replaced or own) if own else (upstream or replaced):
                found[inputs.partition] = Stale(reason, own, upstream, _first_of(self._replaced_data, inputs.builds))
        return found

    def of_build(self, built: Materialized) -> str | None:
        """Gives the reason of `why_stale` for a partition's current build."""
        if built.is_imported:
            return None
        if built.asset not in self._of_built and (asset := self._assets.get(built.asset)):
            offered = self._state.partitions(asset.name).keys() & asset.partitions(self._lab)
            self._of_built[asset.name] = self.why_stale(asset, offered)
        stale = self._of_built.get(built.asset, {}).get(built.partition)
        # A partition that its asset no longer offers has no inputs to compare, but its data can still be replaced.
        return stale.reason if stale else self._replaced_data.get(built.materialization_id)

    def _difference(self, asset: Asset, last: Materialized, inputs: BuildInputs) -> str | None:
        """Says how the inputs differ from those of the last build."""
        is_on_another_host = self._lab.settings().cluster or is_elsewhere(self._lab, inputs.partition.device)
        if asset.measures and is_on_another_host and not asset.adds_sources:
            inputs = _as_on_its_host(inputs, last)
        reasons = ["its code changed"] if last.code_version != inputs.code_version else []
        used = _data_versions(self._state.materializations[key] for key in last.inputs)
        reasons += [f"{name} changed" for name in _changed(used, _data_versions(inputs.builds))]
        if set(last.sources) != set(inputs.sources):
            reasons.append("its sources changed")
        reasons += [f"the setting {name} changed" for name in _changed(last.settings, as_text(inputs.settings))]
        reasons += [
            f"{name} went from {last.libraries.get(name, 'unused')} to {inputs.libraries.get(name, 'unused')}"
            for name in _changed(last.libraries, as_text(inputs.libraries))
        ]
        if not all(map(self._lab.store.has, stored_files(last))):
            reasons.append("its files are missing from the store")
        return listed(reasons, _NAMED_REASONS) or None

    def _imported_reasons(self, asset: Asset, partitions: Iterable[Partition]) -> dict[Partition, str]:
        reasons = {}
        for partition in partitions:
            if (built := self._state.current.get((asset.name, partition))) is None:
                reasons[partition] = NEVER_BUILT
            elif self._lacking and not self._lacking.isdisjoint(self._state.sources_in_order(built)):
                reasons[partition] = "a reader has a new version, or stored rows are missing"
            elif (asset.name, partition) in self._due_imports:
                reasons[partition] = "its device's settings or its readers changed"
        return reasons

    @cached_property
    def _due_imports(self) -> set[tuple[str, Partition]]:
        lab = self._lab
        return {(built.asset, built.partition) for built in feed_updates(lab.holdings(), lab.store, lab.settings())}

    @cached_property
    def _lacking(self) -> set[str]:
        """The ids of the sources that lack current rows. Only the latest have their files' sizes checked."""
        lab, state = self._lab, self._state
        gone = state.named_files.pick((self._survey or lab.survey_files()).gone)
        latest = (step.owners or () for step in state.timeline.backwards())
        suspects = state.sources.pick(islice(chain.from_iterable(latest), _LATEST_OWNERS))
        suspects += state.sources.pick(chain.from_iterable(gone)) + sources_to_read_again(state, lab.catalog)
        return {source.source_id for source in suspects if lacks_current_rows(lab, source)}


def sources_of_partition(lab: Lab, asset: str, partition: Partition) -> list[Source]:
    state = lab.state()
    built = state.current.get((asset, partition))
    return state.sources_read(built) if built else []


def lacks_current_rows(lab: Lab, source: Source) -> bool:
    return must_be_read_again(source.traits, lab.catalog) or not all(map(lab.store.has, stored_files(source.reading)))


def _first_of(reasons: Mapping[str, str | None], inputs: Sequence[Materialized]) -> str | None:
    """Names the first of the inputs that has a reason, which are given by id."""
    for built in inputs:
        if reason := reasons.get(built.materialization_id):
            return f"{built.asset} [{built.partition}] is out of date: {reason}"
    return None


def _as_on_its_host(inputs: BuildInputs, last: Materialized) -> BuildInputs:
    """The main host cannot see another's hardware, meter or libraries, and takes them to be as they were."""
    settings = {name: value for name, value in inputs.settings.items() if name not in _HOST_FACTS}
    theirs = {name: value for name, value in last.settings.items() if name in _HOST_FACTS}
    return replace(inputs, settings=settings | theirs, libraries=last.libraries)


def _data_versions(builds: Iterable[Materialized]) -> dict[str, str]:
    return {f"{built.asset} [{built.partition}]": built.data_version for built in builds}


def _changed(before: Mapping[str, str], after: Mapping[str, str]) -> list[str]:
    return sorted(name for name in before.keys() | after.keys() if before.get(name) != after.get(name))
