"""The base of assets that plot all of one device's results."""

from typing import Any

from hwassets.base.errors import Unavailable
from hwassets.base.plots import Rows
from hwassets.defs.steps import BuiltStep, InputsMoved
from hwassets.lab.builds import Recipe
from hwassets.lab.entries import Cell, Materialized
from hwassets.lab.lab import Lab
from hwassets.lab.provenance import library_versions
from hwassets.lab.publish import published


class DeviceSummary(BuiltStep):
    summarises = True

    def cells(self, lab: Lab) -> list[Cell]:
        return self.default_cells(lab)

    def default_cells(self, lab: Lab) -> list[Cell]:
        return list(dict.fromkeys(Cell(built.cell.device, None) for built in self._results(lab)))

    def recipe(self, lab: Lab, cell: Cell) -> Recipe:
        inputs = [built for built in self._results(lab) if built.cell.device == cell.device]
        return Recipe(self.asset, cell, self.code_version, inputs, libraries=library_versions("matplotlib"))

    def rows(self, lab: Lab, recipe: Recipe, *views: str) -> list[list[dict[str, Any]]]:
        """The device's rows of each view, as of the recipe's inputs."""
        with published(lab) as (database, _):
            if self.recipe(lab, recipe.cell) != recipe:
                raise InputsMoved("its results keep changing; try again when the measurements are done")
            queries = (f"FROM {view} WHERE device = ? ORDER BY ALL" for view in views)
            found = [database.sql(query, params=[recipe.cell.device]).to_arrow_table().to_pylist() for query in queries]
        if not found[0]:
            raise Unavailable("this device has no results")
        return found

    def _results(self, lab: Lab) -> list[Materialized]:
        return [built for (asset, _), built in lab.state().current.items() if asset in self.deps and built.rows]


def origins(rows: Rows) -> str:
    return ", ".join(sorted({row["origin"] for row in rows}))
