"""Assets whose rows are read from sources. Every ingest brings them up to date."""

from collections.abc import Iterable

from hwassets.base.readers import Catalog, Feed
from hwassets.lab.building.assets import Asset
from hwassets.lab.building.builds import NEVER_BUILT
from hwassets.lab.intake.feeds import feed_changes, feed_code_version
from hwassets.lab.intake.reading import is_outdated
from hwassets.lab.intake.rereading import reread
from hwassets.lab.lab import Lab
from hwassets.lab.storage.entries import Partition, stored_files
from hwassets.lab.storage.state import Source


class ImportedAsset(Asset):
    """A subclass sets `name`, `tables` and `scheme`. Its partitions are the devices and configs that its rows have."""

    inputs: str | None = None
    """A name for the asset that stands for its sources; by default NAME_files."""
    names_files = False
    """Whether each config stands for one file, so that a file elsewhere that has the same gets a number after it."""

    def __init__(self, catalog: Catalog) -> None:
        super().__init__(catalog)
        self.code_version = feed_code_version(self.feed(), catalog)
        self.deps = (self.files_asset(),)

    @classmethod
    def feed(cls) -> Feed:
        return Feed(cls.name, tuple(cls.tables), "config" in cls.scheme.dimensions, cls.names_files)

    @classmethod
    def files_asset(cls) -> str:
        return cls.inputs or f"{cls.name}_files"

    def partitions(self, lab: Lab) -> list[Partition]:
        return [partition for partition, built in lab.state().partitions(self.name).items() if not built.note]

    def stale(self, lab: Lab, partitions: Iterable[Partition]) -> dict[Partition, str]:
        state = lab.state()
        changes = feed_changes(state, lab.catalog, lab.store, lab.settings())
        changed = {built.partition for built in changes if built.asset == self.name}
        reasons = {}
        for partition in partitions:
            if (self.name, partition) not in state.current:
                reasons[partition] = NEVER_BUILT
            elif self._to_reread(lab, partition, force=False):
                reasons[partition] = "a reader has a new version, or stored rows are missing"
            elif partition in changed:
                reasons[partition] = "its device's settings or its readers changed"
        return reasons

    def run(self, lab: Lab, partition: Partition, force: bool) -> None:
        if sources := self._to_reread(lab, partition, force):
            for outcome in reread(lab, sources):
                reading = lab.state().sources[outcome.source_id].reading
                for warning in outcome.warnings if reading.copy is None or reading.refused_later else ():
                    self.log(f"warning: {outcome.path}: {warning}")
        with lab.commit() as transaction:
            transaction.wanted_partitions.append((self.name, partition))

    def _to_reread(self, lab: Lab, partition: Partition, force: bool) -> list[Source]:
        state = lab.state()
        built = state.current.get((self.name, partition))
        sources = [state.sources[key] for key in sorted(state.sources_of(built))] if built else []
        return [
            source
            for source in sources
            if force or is_outdated(source, lab.catalog) or not all(map(lab.store.has, stored_files(source.reading)))
        ]
