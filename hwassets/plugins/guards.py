"""Wraps the functions of a plugin that every ingest calls, so that an error in one costs only the plugin's work."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import TypeVar

import pyarrow as pa

from hwassets.base.content import Content
from hwassets.base.errors import Refusal, is_host_fault
from hwassets.base.readers import Batch, Notes, Reader
from hwassets.output.printing import warn_once
from hwassets.plugins import Domain
from hwassets.plugins.loader import cause_of

A = TypeVar("A")
T = TypeVar("T")


def guarded(domain: Domain, plugin: str) -> Domain:
    return replace(
        domain,
        readers=[_guarded_reader(reader, plugin, domain) for reader in domain.readers],
        explainers=[_or_else(explain, None, plugin) for explain in domain.explainers],
        clutter=[_listing(find, plugin) for find in domain.clutter],
    )


def _guarded_reader(reader: Reader, plugin: str, domain: Domain) -> Reader:
    by_config = {table.name for asset in domain.assets if (f := asset.feed()) and f.by_config for table in f.tables}

    def recognise(content: Content) -> bool:
        try:
            return reader.recognise(content)
        except Exception as error:
            raise _refusal(plugin, error) from error

    def read(content: Content, notes: Notes) -> Iterator[Batch]:
        try:
            for table, batch in reader.read(content, notes):
                if table not in reader.tables:
                    raise TypeError(f"its reader gave rows of {table.name}, which is not among the reader's tables")
                table.check_columns(batch.schema)
                if table.name in by_config and ("config" not in batch.schema.names or _has_blank(batch["config"])):
                    raise TypeError("its reader gave a row with no config, and its asset is partitioned by config")
                yield table, batch
        except Exception as error:
            raise _refusal(plugin, error) from error

    bundles = _listing(reader.bundles, plugin) if reader.bundles else None
    return replace(reader, recognise=recognise, read=read, bundles=bundles, plugin=plugin)


def _has_blank(column: pa.ChunkedArray) -> bool:
    return not all(column.unique().to_pylist())


def _refusal(plugin: str, error: Exception) -> Refusal:
    refusal = Refusal(str(error) if isinstance(error, Refusal) else f"the plugin {plugin} failed: {cause_of(error)}")
    refusal.may_pass = is_host_fault(error)
    return refusal


def _listing(find: Callable[[A], Iterable[T]], plugin: str) -> Callable[[A], list[T]]:
    return _or_else(lambda argument: list(find(argument)), [], plugin)


def _or_else(function: Callable[[A], T], fallback: T, plugin: str) -> Callable[[A], T]:
    def call(argument: A) -> T:
        try:
            return function(argument)
        except Exception as error:
            warn_once(f"the plugin {plugin} failed: {cause_of(error)}")
            return fallback

    return call
