"""Accuracy, perplexity and a user's metric, against values that are worked out by hand."""

import math

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

from hwassets.base.errors import HwassetsError, Unavailable
from hwassets.models.graphs.samples import Calibration
from hwassets.models.measuring.workloads import Sweep, counted_workloads
from hwassets.models.running.runtimes import Setup
from hwassets.models.scoring.scores import Task, run_samples
from hwassets.models.user_functions import UserFunction
from hwassets_tests.models.onnx_files import model

ANSWERS = np.arange(250) % 3
SCORES = (np.eye(3)[ANSWERS] + np.arange(250)[:, None] / 1000).astype("f")
LABELS = np.where(np.arange(250) < 200, ANSWERS, (ANSWERS + 1) % 3)


def classifier(order=(0, 1, 2)):
    """Its scores are its inputs, in this order."""
    weights = {"w": np.eye(3, dtype="f")[:, list(order)]}
    return model([helper.make_node("MatMul", ["x", "w"], ["y"])], {"x": ["batch", 3]}, {"y": ["batch", 3]}, weights)


def scored(folder, proto, arrays, reference=None, **task):
    onnx.save(proto, file := folder / "model.onnx")
    if reference:
        onnx.save(reference, task.setdefault("reference", folder / "reference.onnx"))
    np.savez(folder / "test.npz", **arrays)
    [workload] = counted_workloads(file, Sweep([folder / "test.npz"]))
    *_, row = run_samples(Task(file, **task), workload, Setup("cpu"))
    return row


@pytest.mark.parametrize("labels", [LABELS, LABELS[:, None], LABELS.astype("f"), np.eye(3)[LABELS]])
def test_accuracy_is_over_all_samples_with_wilsons_interval(tmp_path, labels):
    row = scored(tmp_path, classifier(), {"x": SCORES, "labels": labels})
    [found] = row["metrics"]
    assert (row["n_samples"], found["metric"], found["value"]) == (250, "accuracy", 0.8)
    assert (found["low"], found["high"]) == pytest.approx((0.7461, 0.8449), abs=1e-4)


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        (LABELS + 1, "test.npz: it has the label 3, and the model's classes are 0 to 2"),
        (LABELS[:200], r"has 250 samples, and labels of shape \[200\]"),
        (LABELS + 0.5, "no numbers of classes"),
        (LABELS.astype(str), "no numbers of classes"),
        (np.stack([LABELS] * 2, 1), "a sample has 2 labels, and the model gives 1"),
    ],
)
def test_labels_that_do_not_fit_are_refused(tmp_path, labels, cause):
    with pytest.raises(HwassetsError, match=cause):
        scored(tmp_path, classifier(), {"x": SCORES, "labels": labels})


def test_an_answer_of_nan_is_wrong(tmp_path):
    nodes = [helper.make_node("Sub", ["x", "x"], ["zero"]), helper.make_node("Div", ["zero", "zero"], ["y"])]
    broken = model(nodes, {"x": ["batch", 3]}, {"y": ["batch", 3]})
    assert scored(tmp_path, broken, {"x": SCORES, "labels": 0 * LABELS})["metrics"][0]["value"] == 0


def test_calibration_samples_are_not_scored_wherever_they_come_from(tmp_path):
    arrays = {"x": SCORES, "labels": LABELS}
    row = scored(tmp_path, classifier(), arrays, calibration=Calibration(tmp_path / "test.npz", 100, True))
    assert (row["n_samples"], row["n_calibration"]) == (200, 50)
    np.savez(tmp_path / "own.npz", x=np.vstack([SCORES[200:], -SCORES[:10]]))
    overlapping = scored(tmp_path, classifier(), arrays, calibration=Calibration(tmp_path / "own.npz", 100, False))
    assert (overlapping["n_samples"], overlapping["metrics"][0]["value"]) == (200, 1)
    assert overlapping["test_set"] != row["test_set"]


def test_a_loss_is_measured_on_the_same_samples(tmp_path):
    arrays = {"x": SCORES, "labels": LABELS}
    [same] = scored(tmp_path, classifier(), arrays, classifier())["metrics"]
    assert (same["loss_low"], same["loss"], same["loss_high"]) == (0, 0, 0)
    [worse] = scored(tmp_path, classifier((1, 0, 2)), arrays, classifier())["metrics"]
    assert worse["loss"] == pytest.approx(0.8 - np.mean(np.array([1, 0, 2])[ANSWERS] == LABELS))
    assert 0 < worse["loss_low"] < worse["loss"] < worse["loss_high"]


def test_a_users_function_gets_all_outputs_and_arrays(tmp_path):
    code = "def error(outputs, arrays):\n    return abs(outputs['y'][:, 0] - arrays['wanted']).mean()\n"
    (tmp_path / "metric.py").write_text(code)
    task = {"function": UserFunction("metric.py:error", tmp_path), "better": "lower"}
    arrays = {"x": SCORES, "wanted": SCORES[:, 0] + 0.25}
    [found] = scored(tmp_path, classifier((1, 0, 2)), arrays, classifier(), **task)["metrics"]
    assert (found["metric"], found["reference_value"]) == ("error", pytest.approx(0.25))
    assert found["loss"] == pytest.approx(np.abs(SCORES[:, 1] - arrays["wanted"]).mean() - 0.25)


def language_model(sees_ahead=False):
    """After token t it gives t + 1 the probability 1/2, and each of the three others 1/6."""
    table = np.log(np.roll(np.eye(4), 1, 1) / 3 + 1 / 6).astype("f") - 70
    nodes = [helper.make_node("Gather", ["table", "input_ids"], ["own" if sees_ahead else "logits"])]
    if sees_ahead:
        nodes += [
            helper.make_node("ReduceMean", ["own"], ["all"], axes=[1]),
            helper.make_node("Add", ["own", "all"], ["logits"]),
        ]
    shapes = {name: ["batch", "length"] for name in ("input_ids", "attention_mask")}
    made = model(nodes, shapes, {"logits": ["batch", "length", 4]}, {"table": table})
    for value in made.graph.input:
        value.type.tensor_type.elem_type = TensorProto.INT64
    return made


def test_perplexity_needs_no_labels_and_leaves_out_padding(tmp_path):
    tokens = np.array([[0, 1, 2, 0, 0], [0, 0, 1, 2, 1]])
    arrays = {"input_ids": tokens, "attention_mask": np.array([[1, 1, 1, 0, 0], [0, 0, 1, 1, 1]])}
    [found] = scored(tmp_path, language_model(), arrays)["metrics"]
    assert (found["metric"], found["value"]) == ("perplexity", pytest.approx(math.pow(2 * 2 * 2 * 6, 1 / 4), 1e-4))
    accuracy, _ = scored(tmp_path, language_model(), arrays | {"labels": tokens})["metrics"]
    assert accuracy["value"] == 3 / 4
    with pytest.raises(Unavailable, match="does not predict the next token"):
        scored(tmp_path, language_model(sees_ahead=True), arrays)
