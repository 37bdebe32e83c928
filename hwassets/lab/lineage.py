"""The trees above and below a source or a materialization."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache

from hwassets.base.errors import UsageError
from hwassets.lab.entries import Materialized
from hwassets.lab.lab import Lab
from hwassets.lab.marts import compile_marts, tables_behind
from hwassets.lab.partitions import covers, partition_key
from hwassets.lab.schema import all_tables
from hwassets.lab.sql_files import sql_files
from hwassets.lab.state import Source, State
from hwassets.lab.targets import find_targets


@dataclass(frozen=True)
class Node:
    item: Source | Materialized
    children: list["Node"] = field(default_factory=list)


def above(state: State, item: Source | Materialized) -> list[Node]:
    """What it was built from. For a log that grew, its shorter versions."""
    if isinstance(item, Source):
        return [Node(other) for other in state.sources.values() if item.source_id in other.grew_into]
    inputs = [state.materializations[key] for key in item.inputs]
    sources = sorted((state.sources[key] for key in state.sources_of(item)), key=lambda source: source.ingested_at)
    return [Node(built, above(state, built)) for built in inputs] + [Node(source) for source in sources]


def files_behind(state: State, built: Materialized) -> set[str]:
    return state.sources_of(built).union(*(files_behind(state, state.materializations[key]) for key in built.inputs))


def below(state: State, item: Source | Materialized) -> list[Node]:
    """What rests on it today. An older build shows only if something current was made from it."""
    key = item.source_id if isinstance(item, Source) else item.materialization_id
    live = {built.materialization_id for built in state.live_materializations()}
    derived = state.built_on({key})
    for built in reversed(derived):
        if built.materialization_id in live:
            live.update(built.inputs)
    direct = [b for b in derived if b.materialization_id in live and (key in b.inputs or key in state.sources_of(b))]
    return [Node(built, below(state, built)) for built in direct]


def find_subjects(
    lab: Lab, state: State, text: str, device: str | None, config: str | None
) -> Sequence[Source | Materialized]:
    """The partitions behind an asset, table or mart; else the sources or the materialization that `text` names."""
    name, _, cell = text.partition("/")
    tables = _marts(lab).get(name, {name})
    fitting = [built for built in state.current.values() if built.asset == name or tables & _tables(lab, built)]
    if not fitting:
        return find_targets(lab, state, text)
    chosen = [
        built
        for built in fitting
        if covers(device, config, built.cell)
        and cell in ("", built.cell.device, "/".join(filter(None, built.cell)), partition_key(built.cell))
    ]
    if not chosen:
        raise UsageError(f"{name} has no such partition; it has {', '.join(f'[{built.cell}]' for built in fitting)}")
    return chosen


def views_over(lab: Lab, item: Source | Materialized) -> list[str]:
    """The marts that read its rows."""
    return [name for name, tables in _marts(lab).items() if tables & _tables(lab, item)]


@cache
def _marts(lab: Lab) -> dict[str, set[str]]:
    return tables_behind(compile_marts(sql_files("marts", lab.paths), all_tables(lab.catalog)))


def _tables(lab: Lab, item: Source | Materialized) -> set[str]:
    if isinstance(item, Source):
        return {file.table for file in item.reading.tables}
    fed = (table.name for feed in lab.catalog.feeds if feed.asset == item.asset for table in feed.tables)
    return {*fed, *(file.table for file in item.tables)}
