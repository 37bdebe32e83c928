"""A catalog is all that a lab's domains declare, added together."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hwassets.base.content import Content
from hwassets.base.readers import Reader
from hwassets.base.tables import Table
from hwassets.plugins import Domain, PublishHook
from hwassets.plugins.device_profiles import DeviceProfiles
from hwassets.plugins.loader import Plugin


@dataclass(frozen=True)
class Feed:
    """Tells the lab to keep an imported asset's partitions in step with the rows of these tables."""

    asset: str
    tables: tuple[Table, ...]
    by_config: bool = True
    names_files: bool = False
    """Each config stands for one file, so a file elsewhere that has the same gets a number after it."""


@dataclass(frozen=True, eq=False)  # a cache key: hashing every table and reader would be slow
class Catalog:
    """The readers, feeds and tables of one domain, or of several added together."""

    readers: tuple[Reader, ...] = ()
    feeds: tuple[Feed, ...] = ()
    tables: tuple[Table, ...] = ()
    explainers: tuple[Callable[[Content], str | None], ...] = ()
    """Each may say what a file is that no reader recognises."""
    clutter: tuple[Callable[[Path], Iterable[Path]], ...] = ()
    """Each lists what a tool leaves in a folder beside its results, such as plots. A search passes over it."""
    sections: tuple[tuple[str, Any, str], ...] = ()
    """The name, model and commented example of each section of hwassets.toml."""
    domains: tuple[Domain, ...] = ()
    plugins: tuple[Plugin, ...] = ()
    """Every plugin that was asked for, whether or not it loaded."""

    @property
    def built_in_readers(self) -> list[Reader]:
        return [reader for reader in self.readers if not reader.plugin]

    @property
    def device_profiles(self) -> DeviceProfiles | None:
        return next((domain.device_profiles for domain in self.domains if domain.device_profiles), None)

    @property
    def publish_hooks(self) -> list[PublishHook]:
        return [domain.publish_hook for domain in self.domains if domain.publish_hook]

    @property
    def hook_tables(self) -> list[Table]:
        return [table for hook in self.publish_hooks for table in hook.tables]

    def __add__(self, other: "Catalog") -> "Catalog":
        return Catalog(**{name: tuple(dict.fromkeys(own + vars(other)[name])) for name, own in vars(self).items()})
