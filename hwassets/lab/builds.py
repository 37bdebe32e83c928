"""Builds one cell of a derived asset: what it depends on, whether that changed, and the commit of its results."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from hwassets.base.errors import HwassetsError
from hwassets.base.keys import fingerprint
from hwassets.base.readers import Batch
from hwassets.lab.entries import Cell, Materialized, now, stored_files
from hwassets.lab.lab import Lab
from hwassets.lab.provenance import host_name, new_id, worker_name
from hwassets.lab.state import State
from hwassets.lab.store import Store


@dataclass(frozen=True)
class Recipe:
    """Everything that a cell's result depends on."""

    asset: str
    cell: Cell
    code_version: str
    inputs: Sequence[Materialized] = ()
    sources: Sequence[str] = ()
    settings: Mapping[str, str] = field(default_factory=dict)
    libraries: Mapping[str, str] = field(default_factory=dict)
    """Versions of the libraries and outside tools."""


@dataclass(frozen=True)
class Built:
    rows: int
    tables: Sequence[Batch] = ()
    artifacts: Mapping[str, Path] = field(default_factory=dict)
    """Files or folders inside the build's working folder."""
    exports: Mapping[str, str] = field(default_factory=dict)
    note: str | None = None


def why_stale(state: State, store: Store, recipe: Recipe) -> str | None:
    """The reason to build the cell; None if it is up to date."""
    last = state.current.get((recipe.asset, recipe.cell))
    if last is None:
        return "it has not been built"
    reasons = ["its code changed"] if last.code_version != recipe.code_version else []
    before = _input_versions([state.materializations[key] for key in last.inputs])
    reasons += [f"{name} changed" for name in _changed(before, _input_versions(recipe.inputs))]
    if set(last.sources) != set(recipe.sources):
        reasons.append("its sources changed")
    reasons += [f"the setting {name} changed" for name in _changed(last.settings, recipe.settings)]
    reasons += [
        f"{name} went from {last.libraries.get(name, 'unused')} to {recipe.libraries.get(name, 'unused')}"
        for name in _changed(last.libraries, recipe.libraries)
    ]
    if not all(map(store.has, stored_files(last))):
        reasons.append("its files are missing from the store")
    return ", ".join(reasons) or None


def build(lab: Lab, recipe: Recipe, make: Callable[[Path], Built], accumulates: bool = False) -> Materialized:
    """Runs `make` in a private folder and commits what it gives. Does not publish."""
    with lab.store.staging() as staging:
        folder = staging.scratch()
        folder.mkdir()
        built = make(folder)
        tables = staging.stage_tables(built.tables)
        artifacts = {name: staging.stage(path, "artifacts", path.suffix) for name, path in built.artifacts.items()}
        entry = Materialized(
            materialization_id=new_id(),
            asset=recipe.asset,
            cell=recipe.cell,
            data_version=fingerprint([f.file.sha256 for f in tables], {k: a.sha256 for k, a in artifacts.items()}),
            code_version=recipe.code_version,
            at=now(),
            host=host_name(),
            worker=worker_name(),
            rows=built.rows,
            dagster_run_id=lab.run_id,
            note=built.note,
            settings=dict(recipe.settings),
            libraries=dict(recipe.libraries),
            inputs=[upstream.materialization_id for upstream in recipe.inputs],
            sources=list(recipe.sources),
            accumulates=accumulates,
            tables=tables,
            artifacts=artifacts,
            exports=dict(built.exports),
        )
        with lab.commit(staging) as transaction:
            state = transaction.state
            sources = set(recipe.sources).union(*map(state.sources_of, recipe.inputs))
            if state.retracted.intersection(entry.inputs) or any(state.sources[key].forgotten for key in sources):
                raise HwassetsError("one of its inputs was forgotten meanwhile; materialize it again")
            transaction.add(entry)
    return entry


def _input_versions(inputs: Sequence[Materialized]) -> dict[str, str]:
    return {f"{built.asset} [{built.cell}]": built.data_version for built in inputs}


def _changed(before: Mapping[str, str], after: Mapping[str, str]) -> list[str]:
    return sorted(name for name in before.keys() | after.keys() if before.get(name) != after.get(name))
