"""Imported and synthetic matrices."""

from pathlib import Path

from hwassets.base.errors import Unavailable
from hwassets.lab.building.assets import Details, Png
from hwassets.lab.building.builds import BuildInputs, Built
from hwassets.lab.building.computed_assets import ComputedAsset
from hwassets.lab.building.imported_assets import ImportedAsset
from hwassets.lab.building.imported_files import ImportedFile, by_name
from hwassets.lab.building.stored_rows import rows_of, source_rows
from hwassets.lab.lab import Lab
from hwassets.lab.partitions import Partition, PartitionScheme
from hwassets.lab.storage.entries import Materialized, SourceRead
from hwassets.lab.storage.names import given_names
from hwassets.lab.storage.provenance import library_versions
from hwassets.output.plots import to_png
from hwassets.spmv.matrices import Synthetic, describe
from hwassets.spmv.plots import sparsity
from hwassets.spmv.settings import SpmvSettings
from hwassets.spmv.tables import MATRICES, MATRIX_BLOCKS


def synthetic_matrices(lab: Lab) -> dict[str, Synthetic]:
    return {stated.matrix.name: stated.matrix for stated in lab.settings().section(SpmvSettings).synthetic}


def imported_matrices(lab: Lab) -> dict[str, ImportedFile]:
    found = [ImportedFile(source, row) for source, row in source_rows(lab, MATRICES)]
    return by_name(lab, found, given_names(lab.state(), MATRICES.name, synthetic_matrices(lab)))


def _picture(lab: Lab, owner: SourceRead | Materialized) -> Details:
    [row] = rows_of(lab, owner, MATRICES)
    title = f"{row['name']}: {row['stored']:,} entries"
    axes = sparsity(rows_of(lab, owner, MATRIX_BLOCKS), (row["n_rows"], row["n_cols"]), title)
    return {"sparsity": Png(to_png(axes))}


class Matrices(ImportedAsset):
    name = "matrices"
    tables = (MATRICES, MATRIX_BLOCKS)
    scheme = PartitionScheme("matrix", ("config",), "spmv")
    inputs = "matrix_files"

    def details(self, lab: Lab, built: Materialized) -> Details:
        return _picture(lab, lab.state().sources_read(built)[-1].reading)


class SyntheticMatrices(ComputedAsset):
    name = "synthetic_matrices"
    description = "One row of `matrices` per synthetic matrix in hwassets.toml. It is made anew wherever it is needed."
    scheme = PartitionScheme("synthetic_matrix", ("config",), "spmv")
    tables = (MATRICES, MATRIX_BLOCKS)

    def partitions(self, lab: Lab) -> list[Partition]:
        return [Partition(None, name) for name in synthetic_matrices(lab)]

    def build_inputs(self, lab: Lab, partition: Partition) -> BuildInputs:
        return self.built_from(partition, libraries=library_versions("numpy"))

    def make(self, lab: Lab, inputs: BuildInputs, folder: Path) -> Built:
        stated = synthetic_matrices(lab).get(inputs.partition.config or "")
        if stated is None:
            raise Unavailable("hwassets.toml has no such matrix")
        return Built(1, describe(stated.make(), {"name": stated.name, "origin": "synthetic"}))

    def details(self, lab: Lab, built: Materialized) -> Details:
        return _picture(lab, built)
