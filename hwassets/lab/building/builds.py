"""Builds one partition of a computed asset: what it depends on, and the storing of its results."""

from collections import ChainMap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from hwassets.base.errors import HwassetsError
from hwassets.base.keys import fingerprint
from hwassets.base.paths import is_export_path
from hwassets.base.readers import Batch
from hwassets.base.settings import is_runtime
from hwassets.host.environment import environment_labels, without_overridden
from hwassets.lab.building.hosts import runs_on
from hwassets.lab.lab import Lab
from hwassets.lab.partitions import Partition
from hwassets.lab.storage.entries import Materialized, now
from hwassets.lab.storage.provenance import host_name, new_id, worker_name
from hwassets.lab.storage.state import State


@dataclass(frozen=True)
class BuildInputs:
    """Everything that a partition's result depends on."""

    asset: str
    partition: Partition
    code_version: str
    builds: Sequence[Materialized] = ()
    """The upstream partitions that it is computed from."""
    sources: Sequence[str] = ()
    """The ids of the files that it reads itself."""
    settings: Mapping[str, str] = field(default_factory=dict)
    libraries: Mapping[str, str] = field(default_factory=dict)
    """Versions of the libraries and outside tools."""


@dataclass(frozen=True)
class Built:
    """What a build made."""

    rows: int
    tables: Sequence[Batch] = ()
    artifacts: Mapping[str, Path] = field(default_factory=dict)
    """Files or folders inside the build's working folder."""
    exports: Mapping[str, str] = field(default_factory=dict)
    """Maps a path in the lab's exports/ to the name of the artifact to copy there."""
    note: str | None = None
    """Why it is empty, or what it left out."""
    caveat: str | None = None
    """Why its figures need care. A regression that starts with this build repeats it."""
    environment: Mapping[str, str] | None = None
    """A measurement's labels, if it was not made in this process's checkout and on its host."""
    libraries: Mapping[str, str] | None = None
    """Those of the other host, or those that it turned out to use, in place of the inputs' own."""
    failed_in: str | None = None
    """Set if its rows record a failure: the part of the work that failed."""
    settings: Mapping[str, str] | None = None
    """In place of the inputs' own, if only the build could find out all that it depends on."""


def build(lab: Lab, inputs: BuildInputs, make: Callable[[Path], Built], accumulates: bool = False) -> Materialized:
    """Runs `make` in a private folder and stores what it gives. Does not publish."""
    own = _environment(lab, inputs) if accumulates else {}
    stated = _stated_labels(lab.state(), inputs.sources, inputs.builds) if accumulates else {}
    with lab.store.staging() as staging:
        folder = staging.scratch()
        folder.mkdir()
        built = make(folder)
        environment = own if built.environment is None else built.environment
        tables = staging.stage_tables(built.tables)
        artifacts = {name: staging.stage(path, "artifacts", path.suffix) for name, path in built.artifacts.items()}
        entry = Materialized(
            materialization_id=new_id(),
            asset=inputs.asset,
            partition=inputs.partition,
            data_version=fingerprint([f.file.sha256 for f in tables], {k: a.sha256 for k, a in artifacts.items()}),
            code_version=inputs.code_version,
            at=now(),
            host=environment.get("host") or host_name(),
            worker=worker_name(),
            rows=built.rows,
            dagster_run_id=lab.dagster_run_id,
            note=built.note,
            caveat=built.caveat,
            settings=as_text(built.settings or inputs.settings),
            libraries=as_text(built.libraries or inputs.libraries),
            inputs=[upstream.materialization_id for upstream in inputs.builds],
            sources=list(inputs.sources),
            accumulates=accumulates,
            tables=tables,
            artifacts=artifacts,
            exports=dict(built.exports),
            takes_labels=True,
            labels=without_overridden(environment, stated),
            failed_in=built.failed_in,
        )
        with lab.transaction(staging) as transaction:
            state = transaction.state
            sources = set(inputs.sources).union(*map(state.sources_of, inputs.builds))
            if state.retracted.intersection(entry.inputs) or any(state.sources[key].forgotten for key in sources):
                raise HwassetsError("one of its inputs was forgotten meanwhile; materialize it again")
            _check_exports(entry, state)
            transaction.add(entry)
    return entry


def _environment(lab: Lab, inputs: BuildInputs) -> dict[str, str]:
    place = runs_on(lab, inputs.partition.device, strict=False)
    return environment_labels(lab.paths.root, place if is_runtime(place) else "cpu")


def _stated_labels(state: State, sources: Sequence[str], builds: Sequence[Materialized]) -> dict[str, str]:
    """Follows the inputs as publishing does for their labels, but keeps the empty ones, which remove a label."""
    stated = [state.sources[key].assertions.labels for key in sources]
    for built in builds:
        if not built.is_imported:
            stated.append(_stated_labels(state, built.sources, [state.materializations[key] for key in built.inputs]))
    return dict(ChainMap(*stated))


def _check_exports(built: Materialized, state: State) -> None:
    others = (other for other in state.partitions(built.asset).values() if other.partition != built.partition)
    taken = {path: other for other in others for path in other.exports}
    for path, artifact in built.exports.items():
        if artifact not in built.artifacts:
            raise HwassetsError(f"it exports {artifact!r}, which is no artifact; write exports={{PATH: ARTIFACT}}")
        if not is_export_path(path):
            raise HwassetsError(
                f"it exports to {path!r}, which is not a path inside exports/, or has a part that starts with a dot"
            )
        if path in taken:
            raise HwassetsError(f"it exports to {path}, as the partition {taken[path].partition} does")


def as_text(values: Mapping[str, object]) -> dict[str, str]:
    return {name: str(value) for name, value in values.items()}
