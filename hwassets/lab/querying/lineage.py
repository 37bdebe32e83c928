"""The trees above and below a source or a materialization."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache

from hwassets.base.errors import UsageError
from hwassets.lab.intake.targets import find_targets
from hwassets.lab.lab import Lab
from hwassets.lab.partitions import covers, partition_key
from hwassets.lab.storage.entries import Materialized
from hwassets.lab.storage.sources import Source
from hwassets.lab.storage.state import State
from hwassets.lab.warehouse.marts import lab_marts, tables_behind


@dataclass(frozen=True)
class Node:
    item: Source | Materialized
    children: list["Node"] = field(default_factory=list)


def above(state: State, item: Source | Materialized) -> list[Node]:
    """Returns what the item was built from; for a log that grew, its shorter versions."""
    if isinstance(item, Source):
        return [Node(other) for other in state.sources.values() if item.source_id in other.grew_into]
    inputs = [state.materializations[key] for key in item.inputs]
    return [*(Node(built, above(state, built)) for built in inputs), *map(Node, state.sources_read(item))]


def files_behind(state: State, built: Materialized) -> set[str]:
    return state.sources_of(built).union(*(files_behind(state, state.materializations[key]) for key in built.inputs))


def below(state: State, item: Source | Materialized) -> list[Node]:
    """Returns what is built on the item today. An older build shows only if something current was made from it."""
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
    name, _, partition = text.partition("/")
    tables = _marts(lab).get(name, {name})
    fitting = [built for built in state.current.values() if built.asset == name or tables & _tables(lab, built)]
    if not fitting:
        return find_targets(lab, state, text)
    chosen = [
        built
        for built in fitting
        if covers(device, config, built.partition)
        and partition
        in ("", built.partition.device, "/".join(filter(None, built.partition)), partition_key(built.partition))
    ]
    if not chosen:
        raise UsageError(
            f"{name} has no such partition; it has {', '.join(f'[{built.partition}]' for built in fitting)}"
        )
    return chosen


def views_over(lab: Lab, item: Source | Materialized) -> list[str]:
    """The marts that read its rows."""
    return [name for name, tables in _marts(lab).items() if tables & _tables(lab, item)]


@cache
def _marts(lab: Lab) -> dict[str, set[str]]:
    return tables_behind(lab_marts(lab))


def _tables(lab: Lab, item: Source | Materialized) -> set[str]:
    if isinstance(item, Source):
        return {file.table for file in item.reading.tables}
    imported = (table.name for feed in lab.catalog.feeds if feed.asset == item.asset for table in feed.tables)
    return {*imported, *(file.table for file in item.tables)}
