"""Finds the sources that an older reader read, and the builds that rest on data which has since changed."""

from datetime import timedelta
from functools import cache

from hwassets.base.keys import fingerprint
from hwassets.lab.storage.entries import SourceRead, now
from hwassets.lab.storage.sources import Source
from hwassets.lab.storage.state import State
from hwassets.plugins.catalog import Catalog

AUTOMATIC_TRIES = 5
"""How often a source is read by itself while the host, rather than the file, may be at fault."""
_FIRST_PAUSE = timedelta(seconds=20)


@cache
def readers_version(catalog: Catalog) -> str:
    """Changes with any reader's version or any plugin's code. Refused sources and plugins' own are then read again."""
    plugins = [plugin.code_hash for plugin in catalog.plugins if plugin.domain]
    return fingerprint(sorted((reader.kind, reader.version) for reader in catalog.readers), *plugins)


def has_newer_reader(source: Source, catalog: Catalog) -> bool:
    reading = source.reading
    if reading.refused_later or _is_a_plugins(reading, catalog):
        return reading.readers != readers_version(catalog)
    return any(reader.kind == reading.kind and reader.version > reading.version for reader in catalog.readers)


def _is_a_plugins(reading: SourceRead, catalog: Catalog) -> bool:
    """Whether a loaded plugin read it, perhaps with a reader that has since been renamed."""
    if own := next((reader for reader in catalog.readers if reader.kind == reading.kind), None):
        return own.plugin is not None
    written = {table.name for reader in catalog.readers if reader.plugin for table in reader.tables}
    return any(file.table in written for file in reading.tables)


def outdated_builds(state: State) -> dict[str, str]:
    """Returns, by id, why builds are out of date: a file was replaced, or an asset upstream now holds other data."""

    @cache
    def reason(key: str) -> str | None:
        built = state.materializations[key]
        if built.is_imported:
            return None
        for source in map(state.sources.__getitem__, built.sources):
            if state.replacement(source):
                return f"{source.added.path} has changed since"
        for used in map(state.materializations.__getitem__, built.inputs):
            current = state.current.get((used.asset, used.partition))
            if current is None or current.data_version != used.data_version:
                return f"{used.asset} [{used.partition}] has changed since"
            if above := reason(current.materialization_id):
                return above
        return None

    return {key: found for key in state.materializations if key not in state.retracted and (found := reason(key))}


def must_be_read_again(source: Source, catalog: Catalog) -> bool:
    """Whether today's readers may make something else of the stored copy."""
    reading = source.reading
    if reading.copy is None:
        return False
    if reading.status == "refused":
        return reading.readers != readers_version(catalog) or 0 < reading.host_faults < AUTOMATIC_TRIES
    return has_newer_reader(source, catalog)


def is_resting(source: Source) -> bool:
    """Whether the sensor should wait before it tries again. The pause grows fourfold with each fault of the host."""
    faults = source.reading.host_faults
    return 0 < faults < AUTOMATIC_TRIES and now() < source.read_at + _FIRST_PAUSE * 4 ** (faults - 1)
