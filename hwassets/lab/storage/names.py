"""Gives a name of its own to each imported thing, such as a model. A name is never given twice."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Collection

from hwassets.lab.storage.sources import Source
from hwassets.lab.storage.state import State
from hwassets.plugins.catalog import Catalog

Names = dict[tuple[str, str], str]
"""The given name, by a source's path and the config that its reader proposed."""


def given_names(
    state: State, table: str, taken: Collection[str] = (), competes: Callable[[Source], bool] = lambda _: True
) -> Names:
    """Names all that the lab ever read into this table, in that order. A name that is in use gets a number.

    What was forgotten keeps its name, so that nothing else inherits it. What overwrites a path takes that path's name.
    The parts of one source, called NAME:PART, get the same number.
    """
    names: Names = {}
    used, numbers = set(taken), dict[str, int]()
    holders: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
    last_paths: dict[str, str] = {}
    sources = filter(competes, state.sources_where(lambda traits: table in traits.tables_ever))
    readings = [(reading, source.source_id) for source in sources for reading in source.past.readings]
    for (_, path, configs), source_id in sorted(readings, key=lambda pair: pair[0].number):
        if not (own := configs.get(table)):
            continue
        for proposed in own:
            before = last_paths.get(source_id, path), proposed
            if (path, proposed) not in names and holders[before] == {source_id}:
                names[path, proposed] = names.pop(before)  # it was forgotten, and came back at this path
                del holders[before]
            holders[path, proposed].add(source_id)
        last_paths[source_id] = path
        if new := [proposed for proposed in own if (path, proposed) not in names]:
            choices = itertools.count(numbers.get(path, 1))
            numbers[path] = next(n for n in choices if used.isdisjoint(numbered(proposed, n) for proposed in new))
            names |= {(path, proposed): numbered(proposed, numbers[path]) for proposed in new}
            used.update(names[path, proposed] for proposed in new)
    return names


def numbered(name: str, number: int) -> str:
    whole, colon, part = name.partition(":")
    return name if number == 1 else f"{whole}-{number}{colon}{part}"


def names_by_source(state: State, catalog: Catalog) -> dict[str, dict[str, str]]:
    """Returns the given names of each live source's files by the proposed ones, for the assets that name files."""
    found: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for table in (feed.tables[0].name for feed in catalog.feeds if feed.names_files):
        names = given_names(state, table)
        for source in state.live_sources(table):
            proposals = [config for file in source.reading.tables if file.table == table for config in file.configs]
            for proposed in proposals:
                found[source.source_id][proposed] = names[source.added.path, proposed]
    return dict(found)
