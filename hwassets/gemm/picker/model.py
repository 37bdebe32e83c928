"""Trains the LightGBM model that scores kernels. Only the order of a shape's scores has a meaning.

The model is the sum of three, each with its own objective. They err on different shapes, so the sum errs less.
"""

import re
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import TYPE_CHECKING

import numpy as np

from hwassets.base.errors import HwassetsError
from hwassets.gemm.picker.features import Features, described
from hwassets.gemm.picker.kernels import Matrix
from hwassets.gemm.picker.shapes import Floats
from hwassets.gemm.picker.sweep import Sweep

if TYPE_CHECKING:
    from lightgbm import Booster

_TREES = 300
_PARAMETERS = {
    "num_leaves": 63,
    "learning_rate": 0.06,
    "min_data_in_leaf": 10,
    "feature_fraction": 0.5,
    "max_bin": 63,
    "num_threads": 1,  # on a busy host, threads that spin for each other make it many times slower
    "deterministic": True,
    "force_col_wise": True,
    "feature_pre_filter": False,
    "verbose": -1,
}
_POWER = 4  # spreads the fast kernels apart, and lumps the slow ones together
_LEAST_WEIGHT = 0.05
_GRADES = 30
_RANKING = {"objective": "lambdarank", "label_gain": list(range(_GRADES + 1)), "lambdarank_truncation_level": 10}
_RANKING_SCALE = 0.08  # brings its scores to the range of the other two
_LARGEST_GROUP = 10_000  # LightGBM's limit for a ranking
_TREE = re.compile(r"^Tree=\d+\n(.*?\n)\n", re.MULTILINE | re.DOTALL)


def train(sweep: Sweep, trait_names: Sequence[str], features: Features, seed: int) -> "Booster":
    lightgbm, target, parameters = _lightgbm(), sweep.efficiency**_POWER, _PARAMETERS | {"seed": seed}
    groups = [min(_LARGEST_GROUP, count - done) for count in sweep.counts for done in range(0, count, _LARGEST_GROUP)]
    data = lightgbm.Dataset(
        features.rows(sweep.shapes, sweep.shape_of, sweep.kernel_of),
        target,
        group=np.array(groups),
        feature_name=[feature["name"] for feature in described(trait_names)],
    )
    regression = lightgbm.train(parameters | {"objective": "regression"}, data, _TREES)
    differences = lightgbm.train(parameters | {"objective": _differences(sweep, target)}, data, _TREES)
    ranking = lightgbm.train(parameters | _RANKING, data.set_label(np.round(_GRADES * target)), _TREES * 2 // 3)
    return load(_summed([(regression, 1), (differences, 1), (ranking, _RANKING_SCALE)]))


def load(text: str) -> "Booster":
    model: Booster = _lightgbm().Booster(model_str=text)
    return model


def predict(model: "Booster", rows: Matrix, trees: int | None = None) -> Floats:
    return np.asarray(model.predict(rows, num_iteration=trees, num_threads=1))


def _lightgbm() -> ModuleType:
    """It is slow to import, and a measured shape or a shortlist does without."""
    try:
        import lightgbm
    except OSError as error:
        raise HwassetsError(f"LightGBM cannot load ({error}); install your system's libgomp1 or libgomp") from error
    return lightgbm


def _differences(sweep: Sweep, target: Floats) -> Callable[[Floats, object], tuple[Floats, Floats]]:
    """An objective that fits the differences between the kernels of a shape, and weights the fast ones most."""
    weight = _LEAST_WEIGHT + target
    total = np.bincount(sweep.shape_of, weight)

    def gradients(scores: Floats, _: object) -> tuple[Floats, Floats]:
        error = scores - target
        shared = np.bincount(sweep.shape_of, weight * error) / total  # an error that all share changes no order
        return weight * (error - shared[sweep.shape_of]), weight

    return gradients


def _summed(models: Sequence[tuple["Booster", float]]) -> str:
    """Joins the scaled trees of several models into the text of one. LightGBM has no public way to do that."""
    texts = [(model.model_to_string(), scale) for model, scale in models]
    trees = [_scaled(tree, scale) for text, scale in texts for tree in _TREE.findall(text)]
    header = texts[0][0].partition("tree_sizes=")[0]
    return header + "\n" + "".join(f"Tree={number}\n{tree}\n\n" for number, tree in enumerate(trees)) + "end of trees\n"


def _scaled(tree: str, scale: float) -> str:
    def line(found: re.Match[str]) -> str:
        return found[1] + " ".join(repr(float(value) * scale) for value in found[2].split())

    return re.sub(r"^(leaf_value=|internal_value=)(.*)", line, tree, flags=re.MULTILINE)
