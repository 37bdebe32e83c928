"""What the model is told of a kernel on a shape.

A feature is a formula, which is both evaluated here and exported, so that the description cannot differ from the code.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hwassets.gemm.picker.kernels import BASIC_TRAITS, Matrix
from hwassets.gemm.picker.shapes import Floats, Ints, Shape

FORMULAS = {
    "outputs": "m * n * batch",
    "products": "outputs * k",
    "intensity": "m * n * k / (m * k + n * k + m * n)",
    "m_over_n": "m / n",
    "m_over_k": "m / k",
    "n_over_k": "n / k",
    "alignment_m": "gcd(m, 256)",
    "alignment_n": "gcd(n, 256)",
    "alignment_k": "gcd(k, 256)",
    "wide_alignment_n": "gcd(n, 8192)",
    "wide_alignment_k": "gcd(k, 8192)",
    "size_a": "m * k",
    "size_b": "n * k",
    "size_abc": "size_a + size_b + m * n",
    "tile_area": "tile_m * tile_n",
    "tile_volume": "tile_area * tile_k",
    "tile_edges": "tile_m + tile_n",
    "tile_load": "tile_edges * tile_k",
    "tile_aspect": "tile_m / tile_n",
    "tile_reuse": "tile_area / tile_edges",
    "tile_panels": "tile_edges * k",
    "m_over_tile": "m / tile_m",
    "n_over_tile": "n / tile_n",
    "k_over_tile": "k / tile_k",
    # An odd size forces narrow loads and stores.
    "accesses_m": "tile_m / gcd(m, 16)",
    "accesses_n": "tile_n / gcd(n, 16)",
    "accesses_k": "tile_k / gcd(k, 16)",
    "step_loads": "tile_load / gcd(k, 16)",
    "tile_stores": "tile_area / gcd(n, 16)",
    "tiles_m": "ceil(m / tile_m)",
    "tiles_n": "ceil(n / tile_n)",
    "tiles_k": "ceil(k / split_k / tile_k)",
    "fill_m": "m / (tiles_m * tile_m)",
    "fill_n": "n / (tiles_n * tile_n)",
    "fill_k": "k / (tiles_k * tile_k * split_k)",
    "fill_mn": "fill_m * fill_n",
    # A wave is one tile on each compute unit. The last wave takes as long as the others, however few tiles it has.
    "tiles_per_unit": "tiles_m * tiles_n * split_k * batch / compute_units",
    "waves": "ceil(tiles_per_unit)",
    "wave_fill": "tiles_per_unit / waves",
    "double_wave_fill": "tiles_per_unit / (2 * ceil(tiles_per_unit / 2))",
    "utilization": "wave_fill * fill_mn",
    "unit_steps": "waves * tiles_k",
    "unit_loads": "waves * tile_edges",
    "unit_outputs": "waves * tile_area",
    "unit_products": "unit_steps * tile_volume",
    "unit_traffic": "unit_steps * tile_load",
    "excess_unit_traffic": "unit_traffic / (2 * k * sqrt(outputs / compute_units))",
    "excess_traffic": "tiles_m * tiles_n * tile_edges / (m + n)",
    "area_per_stage": "tile_area / stages",
    "area_per_warp": "tile_area / warps",
    "load_by_stages": "tile_load * stages",
    "load_by_warps": "tile_load * warps",
    "stages_per_unit": "tiles_per_unit * stages",
    "warps_per_unit": "tiles_per_unit * warps",
    "steps_per_stage": "tiles_k / stages",
    "steps_per_warp": "tiles_k / warps",
}
"""A formula may use the shape, the basic traits, `compute_units` and the features above it."""
COSTS = ("unit_outputs", "unit_traffic", "excess_traffic")
"""Each of these is also given over the least that any of the picker's kernels has on the shape."""

_FUNCTIONS = {"ceil": np.ceil, "sqrt": np.sqrt, "gcd": lambda a, b: np.gcd(a.astype(np.int64), b)}
_CODE = {name: compile(formula, name, "eval") for name, formula in FORMULAS.items()}
_BLOCK_ROWS = 32_768


def described(traits: Sequence[str]) -> list[dict[str, str]]:
    """The model's columns in their order. A trait's name is a user's text, which LightGBM may not accept."""
    names = [
        trait if trait in BASIC_TRAITS else f"trait{index}_{re.sub('[^A-Za-z0-9]+', '_', trait)}"
        for index, trait in enumerate(traits)
    ]
    return [
        *({"name": name, "from": "shape"} for name in Shape._fields),
        *({"name": name, "from": "kernel", "trait": trait} for name, trait in zip(names, traits, strict=True)),
        *({"name": name, "from": "formula", "formula": formula} for name, formula in FORMULAS.items()),
        *({"name": f"relative_{name}", "from": "ratio", "of": name} for name in COSTS),
    ]


class Features(NamedTuple):
    traits: Matrix
    """A row for each kernel that can be asked about."""
    compute_units: int
    tilings: Matrix
    """The distinct basic traits of the kernels that the picker was trained on."""

    @staticmethod
    def of(traits: Matrix, compute_units: int) -> "Features":
        distinct = {row.tobytes(): row for row in traits[:, : len(BASIC_TRAITS)]}
        return Features(traits, compute_units, np.array(list(distinct.values())))

    def rows(self, shapes: Ints, shape_of: Ints, kernel_of: Ints) -> Matrix:
        """Returns a row for each pair of a shape and a kernel. What depends on an unknown trait is NaN."""
        least = np.array([self._least_costs(shape) for shape in shapes])
        width = len(Shape._fields) + self.traits.shape[1] + len(FORMULAS) + len(COSTS)
        matrix = np.empty((len(kernel_of), width), np.float32)
        for start in range(0, len(matrix), _BLOCK_ROWS):
            block = slice(start, start + _BLOCK_ROWS)
            sizes, traits = shapes[shape_of[block]], self.traits[kernel_of[block]]
            values = self._evaluated(sizes, traits)
            ratios = np.column_stack([values[name] for name in COSTS]) / least[shape_of[block]]
            matrix[block] = np.column_stack([sizes, traits, *(values[name] for name in FORMULAS), ratios])
        return matrix

    def _least_costs(self, shape: Ints) -> list[float]:
        values = self._evaluated(np.tile(shape, (len(self.tilings), 1)), self.tilings)
        return [np.fmin.reduce(values[name]) for name in COSTS]

    def _evaluated(self, sizes: Ints, traits: Matrix) -> dict[str, Floats]:
        given = np.vstack([sizes.T, traits.T[: len(BASIC_TRAITS)]], dtype=np.float64)
        values = dict(zip((*Shape._fields, *BASIC_TRAITS), given, strict=True))
        with np.errstate(all="ignore"):
            for name, code in _CODE.items():
                values[name] = eval(code, _FUNCTIONS | {"compute_units": self.compute_units}, values)
        return values
