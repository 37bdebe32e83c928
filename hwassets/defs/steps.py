"""What a partitioned asset is to hwassets: its cells, why one is out of date, and how one is built."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from types import MappingProxyType
from typing import Any, Self

import dagster as dg
from pydantic import Field

from hwassets.base.errors import HwassetsError, Unavailable
from hwassets.base.host import host_lock
from hwassets.base.readers import Catalog, Feed
from hwassets.base.tables import Table
from hwassets.defs.partitions import Family
from hwassets.lab import builds
from hwassets.lab.builds import Built, Recipe
from hwassets.lab.entries import Cell, Materialized, stored_files
from hwassets.lab.feeds import feed_changes, feed_code_version
from hwassets.lab.ingest import reread
from hwassets.lab.lab import Lab
from hwassets.lab.reading import is_outdated
from hwassets.lab.state import Source

Metadata = Mapping[str, dg.MetadataValue[Any] | str | int | float]


_HOST_FACTS = ("hardware", "meter")


class InputsMoved(HwassetsError):
    """Another run changed a cell's inputs between its recipe and its build."""


class BuildConfig(dg.Config):
    force: bool = Field(default=False, description="Build even what is up to date.")


class Step(ABC):
    asset: str
    description: str
    family: Family
    code_version: str
    deps: tuple[str, ...] = ()
    wide_deps: tuple[str, ...] = ()
    """Those of `deps` whose partitions have nothing in common with its own."""
    tables: tuple[Table, ...] = ()
    """The first is the one that its metadata describes."""
    measures = False
    """It times or meters something, so each build adds to its history and may give other figures."""
    summarises = False
    """It shows whatever results there are, so one that is out of date does not keep it from being built."""
    prunes = False
    """A cell that is no longer among its cells, such as a config that left the settings, is dropped."""
    config_type: type[BuildConfig] = BuildConfig
    """What the launchpad offers."""
    overrides: Mapping[str, Any] = MappingProxyType({})
    tell: Callable[[str], None] = staticmethod(lambda _: None)

    def for_run(self, config: BuildConfig, tell: Callable[[str], None]) -> Self:
        """A copy with the launchpad's settings, and someone to tell of progress."""
        step = copy.copy(self)
        step.overrides, step.tell = config.model_dump(exclude_none=True, exclude={"force"}), tell
        return step

    def default_cells(self, lab: Lab) -> list[Cell]:
        """Those that are built when no asset is named, and that `status` expects."""
        return self.cells(lab)

    def unwanted(self, lab: Lab) -> list[Materialized]:
        built = lab.state().cells(self.asset) if self.prunes else {}
        return [built[cell] for cell in built.keys() - self.cells(lab)] if built else []

    def is_idle(self, lab: Lab) -> bool:
        """The lab has not asked for any of its cells."""
        return not self.default_cells(lab)

    def upstream_builds(self, lab: Lab, cells: Iterable[Cell]) -> dict[Cell, Sequence[Materialized]]:
        """What each cell would be built from now."""
        return {}

    def about_host(self, lab: Lab) -> list[str]:
        """What this host has or lacks for it."""
        return []

    @abstractmethod
    def cells(self, lab: Lab) -> list[Cell]:
        """The cells that ought to exist."""

    @abstractmethod
    def stale(self, lab: Lab, cells: Iterable[Cell]) -> dict[Cell, str]:
        """Those of the cells that need building, each with the reason."""

    @abstractmethod
    def run(self, lab: Lab, cell: Cell, force: bool) -> None:
        """Builds and commits one cell."""

    def details(self, lab: Lab, built: Materialized) -> Metadata:
        """Metadata that is slow to make, such as a plot."""
        return {}


class FedStep(Step):
    """Its rows are read from sources. It depends on `inputs`, which stands for those of its own cell alone."""

    inputs: str

    def __init__(self, feed: Feed, catalog: Catalog) -> None:
        self.asset, self.tables, self.description = feed.asset, feed.tables, feed.tables[0].description
        self.code_version = feed_code_version(feed, catalog)
        self.deps = (self.inputs,)

    def cells(self, lab: Lab) -> list[Cell]:
        return [cell for cell, built in lab.state().cells(self.asset).items() if not built.note]

    def stale(self, lab: Lab, cells: Iterable[Cell]) -> dict[Cell, str]:
        state = lab.state()
        changed = {b.cell for b in feed_changes(state, lab.catalog, lab.store, lab.settings()) if b.asset == self.asset}
        reasons = {}
        for cell in cells:
            if (self.asset, cell) not in state.current:
                reasons[cell] = "it has not been built"
            elif self._to_reread(lab, cell, force=False):
                reasons[cell] = "a reader has a new version, or stored rows are missing"
            elif cell in changed:
                reasons[cell] = "its device's settings or its readers changed"
        return reasons

    def run(self, lab: Lab, cell: Cell, force: bool) -> None:
        if sources := self._to_reread(lab, cell, force):
            for outcome in reread(lab, sources):
                for warning in outcome.warnings if lab.state().sources[outcome.source_id].reading.copy is None else ():
                    self.tell(f"warning: {outcome.path}: {warning}")
        with lab.commit() as transaction:
            transaction.wanted_cells.append((self.asset, cell))

    def _to_reread(self, lab: Lab, cell: Cell, force: bool) -> list[Source]:
        state = lab.state()
        built = state.current.get((self.asset, cell))
        sources = [state.sources[key] for key in sorted(state.sources_of(built))] if built else []
        return [
            source
            for source in sources
            if force or is_outdated(source, lab.catalog) or not all(map(lab.store.has, stored_files(source.reading)))
        ]


class BuiltStep(Step):
    """It is computed from other assets and settings."""

    @abstractmethod
    def recipe(self, lab: Lab, cell: Cell) -> Recipe: ...

    def recipes(self, lab: Lab, cells: Iterable[Cell]) -> Iterable[Recipe]:
        return (self.recipe(lab, cell) for cell in cells)

    def upstream_builds(self, lab: Lab, cells: Iterable[Cell]) -> dict[Cell, Sequence[Materialized]]:
        return {recipe.cell: recipe.inputs for recipe in self.recipes(lab, cells)} if self.deps else {}

    @abstractmethod
    def make(self, lab: Lab, recipe: Recipe, folder: Path) -> Built: ...

    def stale(self, lab: Lab, cells: Iterable[Cell]) -> dict[Cell, str]:
        state = lab.state()
        recipes = self.recipes(lab, cells)
        if self.measures and lab.settings().cluster:
            recipes = (_on_its_host(recipe, state.current.get((self.asset, recipe.cell))) for recipe in recipes)
        reasons = {recipe.cell: builds.why_stale(state, lab.store, recipe) for recipe in recipes}
        return {cell: reason for cell, reason in reasons.items() if reason}

    def run(self, lab: Lab, cell: Cell, force: bool) -> None:
        for _ in range(2):
            try:
                return self._build(lab, self.recipe(lab, cell))
            except InputsMoved:
                continue
        return self._build(lab, self.recipe(lab, cell))

    def _build(self, lab: Lab, recipe: Recipe) -> None:
        def make(folder: Path) -> Built:
            try:
                return self.make(lab, recipe, folder)
            except Unavailable as error:  # skipping the cell would fail a whole backfill
                return Built(0, note=f"unavailable: {error}")

        with host_lock(self.measures, self.tell):
            builds.build(lab, recipe, make, accumulates=self.measures)


def _on_its_host(recipe: Recipe, last: Materialized | None) -> Recipe:
    """The main host cannot see a worker's hardware, meter or libraries, and takes them to be as they were."""
    if last is None:
        return recipe
    settings = {name: value for name, value in recipe.settings.items() if name not in _HOST_FACTS}
    theirs = {name: value for name, value in last.settings.items() if name in _HOST_FACTS}
    return replace(recipe, settings=settings | theirs, libraries=last.libraries)
