"""Makes a picker from a sweep, and the files with which another program can use it."""

import json
import math
from pathlib import Path

import numpy as np

from hwassets.base.errors import Unavailable
from hwassets.gemm.picker.features import Features, described
from hwassets.gemm.picker.kernels import describe
from hwassets.gemm.picker.model import train
from hwassets.gemm.picker.shapes import folds_of
from hwassets.gemm.picker.size_rules import learn_rules
from hwassets.gemm.picker.sweep import Sweep
from hwassets.gemm.picker.trained import Picker
from hwassets.output.printing import counted
from hwassets.output.row_formats import save_records

LEAST_SHAPES = 10


def comparable(sweep: Sweep) -> Sweep:
    """Keeps the shapes on which kernels can be compared. Raises Unavailable if those are too few to learn from."""
    kept = sweep.only(sweep.counts > 1)
    if len(kept.shapes) < LEAST_SHAPES or len(set(folds_of(kept.shapes))) < 2:
        lone = len(sweep.shapes) - len(kept.shapes)
        raise Unavailable(
            f"too few shapes: a picker needs {LEAST_SHAPES} on which at least two kernels have a valid result, "
            f"in two folds or more, and has {len(kept.shapes)}"
            + (f"; {counted(lone, 'other shape')} had one kernel only, as in a table of winners" if lone else "")
        )
    return kept


def train_picker(sweep: Sweep, compute_units: int | None, seed: int) -> Picker:
    used, (names, traits) = comparable(sweep), describe(sweep.kernels)
    features = Features.of(traits, compute_units or 1)
    return Picker(
        model=train(used, names, features, seed).model_to_string(),
        trait_names=names,
        dtype=sweep.dtype,
        layout=sweep.layout,
        kernels=sweep.kernels,
        features=features,
        rules=learn_rules(sweep),
        shapes=sweep.shapes,
        starts=np.append(sweep.starts, len(sweep.kernel_of)),
        kernel_of=sweep.kernel_of,
    )


def export(picker: Picker, about: dict[str, object], folder: Path) -> Path:
    """Writes model.txt, features.json and kernels.csv into a new folder."""
    folder.mkdir()
    (folder / "model.txt").write_text(picker.model)
    columns = described(picker.trait_names)
    description = {
        **about,
        "use": (
            "Give model.txt one row of these features for each kernel that can run the shape; the highest score is "
            "the pick. kernels.csv has each kernel's features, the multiples that m, n and k must be, the least k, "
            "and the most elements that A, B and C may have, if any. An empty feature is NaN. "
            "Evaluate the formulas in order in double precision. A ratio is the feature that "
            "it names over that feature's least value among all rows of kernels.csv. Round the row to float."
        ),
        "constants": {"compute_units": picker.features.compute_units},
        "features": columns,
    }
    (folder / "features.json").write_text(json.dumps(description, indent=1) + "\n")
    names = [column["name"] for column in columns if column["from"] == "kernel"]
    rows = zip(
        picker.kernels,
        picker.features.traits.tolist(),
        picker.rules.required.tolist(),
        picker.rules.least_k.tolist(),
        picker.rules.most_elements.tolist(),
        strict=True,
    )
    kernels = [
        {
            **kernel.columns,
            **{f"multiple_{axis}": multiple for axis, multiple in zip("mnk", multiples, strict=True)},
            "least_k": least_k,
            **{f"most_{matrix}": None if math.isinf(x) else int(x) for matrix, x in zip("abc", most, strict=True)},
            **{
                name: None if math.isnan(x) else int(x) if x.is_integer() else x
                for name, x in zip(names, traits, strict=True)
            },
        }
        for kernel, traits, multiples, least_k, most in rows
    ]
    save_records(kernels, "csv", folder / "kernels.csv")
    return folder
