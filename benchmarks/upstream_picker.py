"""The recipe of Composable Kernel's dispatcher/heuristics: regression on log1p(TFLOPS), with its kinds of features."""

import lightgbm
import numpy as np
import pandas as pd

SETTINGS = {500: {"num_leaves": 127, "learning_rate": 0.05}, 2000: {"num_leaves": 255, "learning_rate": 0.02}}
"""By the number of trees: upstream's smaller published setting, and its default."""
_SHARED = {
    "max_depth": 15,
    "min_data_in_leaf": 10,
    "feature_fraction": 0.85,
    "lambda_l1": 0.05,
    "lambda_l2": 0.5,
    "seed": 42,
    "num_threads": 1,
    "verbose": -1,
}


def _features(rows: pd.DataFrame, parameters: list[str], compute_units: int) -> np.ndarray:
    sizes, tiles = rows[["m", "n", "k"]].to_numpy(float), rows[["tile_m", "tile_n", "tile_k"]].to_numpy(float)
    (m, n, k), (tile_m, tile_n, tile_k), counts = sizes.T, tiles.T, np.ceil(sizes / tiles)
    last_fill, outputs = np.where(sizes % tiles, sizes % tiles / tiles, 1), counts[:, 0] * counts[:, 1]
    return np.column_stack(
        [
            *(sizes, np.log2(sizes), np.log2(m * n * k), m * n * k / (m * k + n * k + m * n), m / n, m / k, n / k),
            *(tiles, tiles.prod(axis=1), tile_m * tile_n, (tile_m + tile_n) * tile_k, rows[parameters]),
            *(counts, outputs, last_fill, last_fill.prod(axis=1), outputs / compute_units),
            *(sizes / tiles, sizes < tiles, (sizes < tiles).any(axis=1), sizes % tiles > 0),
        ]
    )


def held_out_scores(rows: pd.DataFrame, parameters: list[str], compute_units: int, trees: int) -> np.ndarray:
    """As upstream does, it stops early by the held-out fold, which favours it."""
    features, target, scores = _features(rows, parameters, compute_units), np.log1p(rows.tflops), np.zeros(len(rows))
    for fold in rows.fold.unique():
        held = (rows.fold == fold).to_numpy()
        known = lightgbm.Dataset(features[~held], target[~held])
        model = lightgbm.train(
            _SHARED | SETTINGS[trees],
            known,
            trees,
            valid_sets=[known.create_valid(features[held], target[held])],
            callbacks=[lightgbm.early_stopping(50, verbose=False)],
        )
        scores[held] = model.predict(features[held], num_threads=1)
    return scores
