"""What a domain is. Beside this module are the loader of domains, and the catalog that they add up to.

A domain is one kind of result, with all that belongs to it. A plugin is a module outside hwassets whose `DOMAIN`
declares one. Nothing here knows a lab.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import click
    from matplotlib.axes import Axes

    from hwassets.base.content import Content
    from hwassets.base.readers import Reader
    from hwassets.base.settings import Section
    from hwassets.base.tables import Table
    from hwassets.output.plots import Rows
    from hwassets.plugins.device_profiles import DeviceProfiles

SHARED_PLOTS = {
    "history": ("SUBJECT-or-ID", "a series over its runs, or the series of a change, with its commit marked"),
    "compare": ("A B", "the largest differences between two devices, runs, branches or label values"),
}
"""The kinds of picture that belong to no domain, each with its arguments and what it draws."""


@dataclass(frozen=True)
class ReportSection:
    """A heading in the report. It is left out while its queries give no rows."""

    title: str
    queries: Sequence[str]
    """Named queries, each shown as a table."""
    plots: Sequence[tuple[str, str]] = ()
    """Each is an asset's name and the name of a PNG among its artifacts or details."""
    position: int = 0
    """Sections are sorted by this, then by their domain's name."""


@dataclass(frozen=True)
class Chart:
    """Draws a query's rows in the report: as lines if `x` holds numbers, and otherwise as bars."""

    x: str
    y: str
    split: Sequence[str] = ()
    """The columns whose values each get a chart of their own."""
    lines: Sequence[str] = ()
    """The columns whose values each get a line."""
    error_bars: tuple[str, str] | None = None
    """The columns with their lower and upper ends."""
    names: Sequence[str] = ()
    """The columns that name a point. With them, each row is a point that no line joins."""


@dataclass(frozen=True)
class ReportTopic:
    """Gives each value of a column a page in the report, with the rows of every table there that has this column."""

    title: str
    column: str
    queries: Sequence[str] = ()
    """Named queries that come first on such a page. They need not be in a section."""
    charts: Mapping[str, Chart] = field(default_factory=dict)
    """By the name of their query."""


@dataclass(frozen=True)
class Plot:
    """A kind of picture that `hwassets plot` draws."""

    name: str
    description: str
    query: str
    """A named query. Its rows need the column `origin`."""
    draw: Callable[["Rows", str], "Axes"]
    """Is given the rows and a title."""
    one_of: Sequence[str] = ("device",)
    """The query's parameters, which are also its columns, that must have one value in a picture."""


@dataclass(frozen=True)
class Job:
    """A job in Dagster's UI that takes one config through several assets."""

    name: str
    description: str
    asset: str
    """An asset that is partitioned by config alone. Its partitions are the job's."""
    selection: Sequence[str]
    """What to build for that config, as `hwassets materialize` takes it."""


@dataclass(frozen=True)
class Demo:
    """What `hwassets demo` makes up and shows for a domain."""

    settings: str = ""
    write_files: Callable[[Path], object] = lambda root: None
    """Is given the lab's folder."""
    queries: Sequence[tuple[str, str, Mapping[str, str]]] = ()
    """Each is a heading, a named query and its parameters."""
    hidden_columns: Sequence[str] = ()
    next_commands: Sequence[str] = ()


@dataclass(frozen=True)
class PublishHook:
    """Work that a built-in domain does inside every publish."""

    implementation: str
    """A subclass of Hook, from hwassets.lab.warehouse.hooks, as `module:Class`. It is loaded only to publish."""
    tables: Sequence["Table"]
    """The tables that it fills. They have no rows in the store."""
    complete: Callable[[Any, Any], None] = lambda lab, transaction: None
    """Is given the Lab and each Transaction that is about to be stored, to add what it will need."""


@dataclass(frozen=True, eq=False)
class Domain:
    """Everything that a domain adds to a lab. docs/extending.md has an example."""

    name: str
    tables: Sequence["Table"] = ()
    """The tables of its readers and assets are added to these."""
    readers: Sequence["Reader"] = ()
    """They are tried in this order, so put the most particular first."""
    assets: Sequence[type[Any]] = ()
    """Subclasses of ImportedAsset and ComputedAsset, which are in hwassets.lab.building."""
    sql: Path | Mapping[str, str] = field(default_factory=dict)
    """A folder with marts/, checks/, queries/ and measurements.sql; or the texts, under keys such as `checks/NAME`."""
    report: Sequence[ReportSection] = ()
    commands: Sequence["click.Command"] = ()
    settings: Sequence[tuple[str, type["Section"], str]] = ()
    """Each is a section of hwassets.toml: its name, its model, and a commented example for a new lab's file."""
    explainers: Sequence[Callable[["Content"], str | None]] = ()
    """Each may say what a file is that no reader recognises."""
    clutter: Sequence[Callable[[Path], Iterable[Path]]] = ()
    """Each lists what a tool leaves in a folder beside its results, such as plots. A search passes over that."""
    reader_priority: int = 0
    """Among the built-in domains, the readers of one with a lower number are tried later."""
    device_profiles: "DeviceProfiles | None" = None
    publish_hook: PublishHook | None = None
    demo: Demo = Demo()
    topics: Sequence[ReportTopic] = ()
    plots: Sequence[Plot] = ()
    jobs: Sequence[Job] = ()
    stated_assets: Callable[[Any], Sequence[Any]] = lambda lab: ()
    """Is given the Lab, and returns the assets that its settings define. It is for built-in domains."""

    @cached_property
    def all_tables(self) -> tuple["Table", ...]:
        of_readers = [table for reader in self.readers for table in reader.tables]
        return tuple(dict.fromkeys([*self.tables, *of_readers, *(t for asset in self.assets for t in asset.tables)]))
