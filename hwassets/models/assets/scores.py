"""Accuracy and other metrics, by device and model."""

import zipfile
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from hwassets.base.hashes import content_version
from hwassets.lab.building.builds import Built
from hwassets.lab.lab import Lab
from hwassets.lab.partitions import PartitionScheme
from hwassets.models.assets.files import FILES_GROUP
from hwassets.models.assets.known_models import OnnxModel, onnx_models, references, versions
from hwassets.models.assets.measurements import Measurement, ModelMeasurement
from hwassets.models.graphs.inputs import LABELS
from hwassets.models.measuring.workloads import Row, Sweep
from hwassets.models.scoring.tables import ONNX_SCORES
from hwassets.models.settings import ModelsSettings
from hwassets.models.user_functions import UserFunction

_LIKE_LABELS = {"label", "y", "target", "targets", "classes"}


class OnnxScores(ModelMeasurement):
    name = "onnx_scores"
    description = f"{ONNX_SCORES.description} A model needs `labels` among its inputs, unless it is a language model."
    scheme = PartitionScheme("onnx_scored", group_name=FILES_GROUP, is_grid=True)
    tables = (ONNX_SCORES,)
    unsuited = "its inputs have no array `labels`"

    def subjects(self, lab: Lab, models: Mapping[str, OnnxModel]) -> dict[str, list[OnnxModel]]:
        reference_of = references(models)
        ordered = (one for group in versions(models).values() for one in group)
        chains = ([one, *filter(None, [reference_of.get(one.name)])] for one in ordered)
        return {chain[0].name: chain for chain in chains if self.sweep(lab, chain).files}

    def sweep(self, lab: Lab, models: list[OnnxModel]) -> Sweep:
        """Every sample is a call of its own, whatever batch is timed."""
        timed, stated = super().sweep(lab, models), lab.settings().section(ModelsSettings)
        needs_no_labels = models[-1].setting(stated.metrics) or _may_be_a_language_model(models[-1])
        files = [file for file in timed.files if needs_no_labels or LABELS in _array_names(file)]
        return replace(timed, files=files, axes={}, threads=timed.threads[:1])

    def model_settings(self, lab: Lab, models: list[OnnxModel]) -> dict[str, str]:
        stated = lab.settings().section(ModelsSettings)
        settings = {"max_loss": str(stated.max_loss)}
        if calibration := models[-1].calibration(lab):
            settings["calibration"] = calibration.version
        if own := models[-1].setting(stated.metrics):
            code = content_version(UserFunction(own.function, lab.paths.root).file)
            settings["metric"] = f"{own.function} {own.better} {code}"
        return settings

    def about_host(self, lab: Lab) -> list[str]:
        models = onnx_models(lab).values() if lab.settings().section(ModelsSettings).inputs else ()
        lines = []
        for model in models:
            for file in model.input_files(lab):
                unused = _array_names(file) - dict(model.row["inputs"]).keys()
                if LABELS not in unused and (alike := unused & _LIKE_LABELS):
                    lines.append(f"{file.name} has an array {min(alike)!r}; call it {LABELS!r} to get an accuracy")
        return list(dict.fromkeys(lines))

    def measure(self, work: Measurement) -> Built:
        from hwassets.models.scoring.scores import Task, score  # SciPy's statistics are slow to import

        lab, reference = work.lab, work.models[-1]
        own = reference.setting(work.settings.metrics)
        with ExitStack() as stack:
            paths = [stack.enter_context(one.opened(lab)) for one in work.models]
            task = Task(paths[0], paths[1] if paths[1:] else None, reference.calibration(lab))
            if own:
                function = UserFunction(own.function, lab.paths.root)
                function = function if work.call.sees_the_lab else function.copied_to(work.folder / "metric")
                task = replace(task, function=function, better=own.better)
            test_sets = work.rows(paths[-1], partial(score, task))
        shared = work.version_columns(self.name) | {"reference": reference.name if work.models[1:] else None}
        rows = [
            {name: value for name, value in test_set.items() if name in ONNX_SCORES.names} | metric | shared
            for test_set in test_sets
            for metric in test_set.get("metrics", [{}])
        ]
        for index, row in enumerate(rows):
            row |= {"is_main": index == 0, "has_lost": _has_lost(row, work.settings.max_loss)}
        return Built(
            len(rows), [ONNX_SCORES.batch(rows)], note=next((row["failure"] for row in rows if "failure" in row), None)
        )


def _has_lost(row: Row, max_loss: float) -> bool | None:
    if not row["reference"]:
        return None
    if "failure" in row:
        return True
    is_clear = row["loss_low"] is None or row["loss_low"] > 0
    return bool(is_clear and row["loss"] > max_loss * abs(row["reference_value"]))


def _may_be_a_language_model(model: OnnxModel) -> bool:
    has_logits_by_position = any(
        "logits" in name and (shape.count(",") == 2 or "[" not in shape) for name, shape in model.row["outputs"]
    )
    return has_logits_by_position and "input_ids" in dict(model.row["inputs"])


def _array_names(file: Path) -> set[str]:
    with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(file) as archive:  # its benchmark says what is wrong
        return {name.removesuffix(".npy") for name in archive.namelist()}
    return set()
