"""Gives a name of its own to each imported thing, such as a model. A name is never given twice."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Collection

from hwassets.lab.storage.state import Source, State

Names = dict[tuple[str, str], str]
"""The given name, by a source's path and the config that its reader proposed."""


def given_names(
    state: State, table: str, taken: Collection[str] = (), competes: Callable[[Source], bool] = lambda _: True
) -> Names:
    """Names all that the lab ever read into this table, in that order. A name that is in use gets a number.

    What was forgotten keeps its name, so that nothing else inherits it. What overwrites a path takes that path's name.
    """
    names: Names = {}
    used = set(taken)
    holders: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
    last_paths: dict[str, str] = {}
    for path, reading in state.readings:
        files = [file for file in reading.tables if file.table == table]
        if not files or not competes(state.sources[reading.source_id]):
            continue
        for proposed in (partition.config or "" for file in files for partition, _ in file.partitions):
            key, before = (path, proposed), (last_paths.get(reading.source_id, path), proposed)
            if key not in names and holders[before] == {reading.source_id}:  # it was forgotten, and came back here
                names[key] = names.pop(before)
                del holders[before]
            elif key not in names:
                numbered = (f"{proposed}-{number}" for number in itertools.count(2))
                names[key] = next(name for name in itertools.chain([proposed], numbered) if name not in used)
                used.add(names[key])
            holders[key].add(reading.source_id)
        last_paths[reading.source_id] = path
    return names
