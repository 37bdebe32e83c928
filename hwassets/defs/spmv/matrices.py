"""Imported and synthetic matrices."""

from pathlib import Path

from hwassets.base.errors import Unavailable
from hwassets.base.plots import to_png
from hwassets.defs.imported import Imported, by_name
from hwassets.defs.metadata import image
from hwassets.defs.partitions import Family
from hwassets.defs.steps import BuiltStep, FedStep, Metadata
from hwassets.lab.builds import Built, Recipe
from hwassets.lab.entries import Cell, Materialized, SourceRead
from hwassets.lab.lab import Lab
from hwassets.lab.provenance import library_versions
from hwassets.lab.stored_rows import rows_of, source_rows
from hwassets.spmv.matrices import Synthetic, describe
from hwassets.spmv.plots import sparsity
from hwassets.spmv.settings import SpmvSettings
from hwassets.spmv.tables import MATRICES, MATRIX_BLOCKS


def synthetic_matrices(lab: Lab) -> dict[str, Synthetic]:
    return {stated.matrix.name: stated.matrix for stated in lab.settings().section(SpmvSettings).synthetic}


def imported_matrices(lab: Lab) -> dict[str, Imported]:
    return by_name(lab, [Imported(source, row) for source, row in source_rows(lab, MATRICES)], synthetic_matrices(lab))


def _picture(lab: Lab, owner: SourceRead | Materialized) -> Metadata:
    [row] = rows_of(lab, owner, MATRICES)
    title = f"{row['name']}: {row['stored']:,} entries"
    return {
        "sparsity": image(to_png(sparsity(rows_of(lab, owner, MATRIX_BLOCKS), (row["n_rows"], row["n_cols"]), title)))
    }


class Matrices(FedStep):
    family = Family("matrix", ("config",), "spmv")
    inputs = "matrix_files"

    def details(self, lab: Lab, built: Materialized) -> Metadata:
        state = lab.state()
        return _picture(
            lab, max(map(state.sources.__getitem__, state.sources_of(built)), key=lambda s: s.ingested_at).reading
        )


class SyntheticMatrices(BuiltStep):
    asset = "synthetic_matrices"
    description = "One row of `matrices` per synthetic matrix in hwassets.toml. It is made anew wherever it is needed."
    family = Family("synthetic_matrix", ("config",), "spmv")
    tables = (MATRICES, MATRIX_BLOCKS)
    code_version = "1"

    def cells(self, lab: Lab) -> list[Cell]:
        return [Cell(None, name) for name in synthetic_matrices(lab)]

    def recipe(self, lab: Lab, cell: Cell) -> Recipe:
        return Recipe(self.asset, cell, self.code_version, libraries=library_versions("numpy"))

    def make(self, lab: Lab, recipe: Recipe, folder: Path) -> Built:
        stated = synthetic_matrices(lab).get(recipe.cell.config or "")
        if stated is None:
            raise Unavailable("hwassets.toml has no such matrix")
        return Built(1, describe(stated.make(), {"name": stated.name, "origin": "synthetic"}))

    def details(self, lab: Lab, built: Materialized) -> Metadata:
        return _picture(lab, built)
