"""The one rule by which two runs agree. Each broken case here has a sound twin."""

import json
import math

import numpy as np
import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from onnx.helper import make_node
from scipy.special import softmax

from hwassets.models.agreement.figures import Agreement, Scale
from hwassets.models.agreement.other_sizes import resized
from hwassets.models.agreement.rule import Limits, Tolerance
from hwassets_tests.models.onnx_files import layers, model, quantised


def noise(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def compared(reference, other, name="", feed=None):
    (found := Agreement(name)).add(np.array(reference), np.array(other), feed)
    return found


def breach(precision, *arguments):
    return Limits().tolerance(precision).breach(compared(*arguments))


@pytest.mark.parametrize(
    ("reference", "other", "breach"),
    [
        ([0.0, 0.0], [0.0, 0.0], None),
        ([0.0, 0.0], [0.0, 1e-3], "-inf dB"),
        ([1.0, math.nan], [1.0, math.nan], "not finite"),
        ([1.0, -math.inf], [1.0, -math.inf], None),
        ([1.0, -3e38], [2.0, -3e38], "0.0 dB"),
        ([1.0, -3e38], [1.0, -65504.0], None),
        ([1.0, -1e9], [2.0, -1e9], "0.0 dB"),
        ([1.0, -9997.0], [2.0, -10000.0], "0.0 dB"),
        ([1.0, -3e4], [1.0, -6e4], "-3.0 dB"),
        ([1000, 7], [1000, 8], "whole numbers differ"),
        ([1.0, 1.0], [[1.0, 1.0]], "its shape is [1, 2]"),
        ([1.0, 1.0 + 1e-7], [1.0 + 1e-7, 1.0], None),
        ([[1.0, 0.0, -math.inf]], [[1.0, 0.0, -math.inf]], None),
    ],
)
def test_no_odd_value_hides_a_difference(reference, other, breach):
    said = Tolerance(20).breach(compared(reference, other))
    assert breach in said if breach else said is None


@pytest.mark.parametrize("name", ["logits", "output_0", "last_layer"])
def test_an_offset_that_a_row_shares_is_no_signal(name):
    scores, offsets = 3 * noise(4, 32, 500), 20 * noise(4, 32, 1, seed=1) - 74
    found = compared(scores + offsets, scores + offsets + noise(4, 32, 500, seed=2), name)
    assert found.snr_db == pytest.approx(20 * math.log10(3), abs=0.1)
    assert Limits().tolerance("quantised").breach(found)
    assert breach("float16", scores + offsets, (scores + offsets).astype("float16"), name) is None


def test_logits_may_shift_together_but_not_by_their_own_size():
    scores = 3 * noise(50, 10) - 74
    assert breach("quantised", scores, scores + 2, "logits") is None
    assert "SNR" in breach("quantised", scores + 74, scores + 76, "logits")  # a sigmoid would see this


@given(st.floats(-1e3, 1e3), st.floats(1e-2, 1e3), st.integers(0, 100))
def test_the_snr_is_the_same_in_any_unit_and_from_any_zero(offset, factor, seed):
    values, errors = noise(30, 1, seed=seed), noise(30, 1, seed=seed + 1) / 10
    by_hand = 10 * math.log10(values.var() / (errors**2).mean())
    found = Agreement("kelvin")
    for row, error in zip(values, errors, strict=True):
        found.add(factor * (row[None] + offset), factor * (row[None] + error + offset))
    assert found.snr_db == pytest.approx(by_hand, abs=1e-3)


def test_probabilities_of_many_classes_fail_if_the_classes_are_wrong_whatever_mean_error_is_allowed():
    right, wrong = (softmax(10 * noise(1, 30_000, seed=seed), -1) for seed in (0, 1))
    assert np.abs(right - wrong).mean() < 1e-4
    assert "top-1 agreement is 0%" in breach("float32", right, wrong, "probs")
    assert Limits(mean_abs_error={"float32": 1e-4}).tolerance("float32").breach(compared(right, wrong, "probs"))
    assert breach("float16", right, right.astype("float16"), "probs") is None


def test_a_near_tie_is_no_disagreement():
    reference = [[5.0, 4.99, -5], [5, 4, -5], [5, 0, -5], [5, 0, -5]]
    other = [[4.99, 5.0, -5], [4, 5, -5], [5, 0, -5], [5, 0, -5]]
    assert compared(reference, other, "logits").top1_agreement == 0.75
    assert compared(reference, other, "last_hidden_state").top1_agreement is None
    pictures = [np.array(one).T.reshape(1, 3, 2, 2) for one in (reference, other)]
    assert compared(*pictures, "logits").top1_agreement == 0.75


def test_columns_of_a_large_scale_do_not_hide_that_the_others_are_lost():
    detections = np.hstack([200 * noise(100, 4), np.abs(noise(100, 6, seed=1)) / 4])
    assert "60% of its columns" in breach("quantised", detections, 5 * (detections / 5).round(), "detections")
    assert breach("quantised", detections, 1.01 * detections, "detections") is None


def test_padding_is_left_out_and_a_pooled_output_is_not_cut():
    states, feed = noise(2, 4, 4), {"attention_mask": np.array([[1, 1, 0, 0], [0, 1, 1, 1]])}
    at_padding, at_text = states.copy(), states.copy()
    at_padding[0, 2:] = at_padding[1, 0] = math.nan
    at_text[1, 1] += 1
    assert breach("float32", states, at_padding, "hidden", feed) is None
    assert compared(states, at_text, "hidden", feed).n_values == 5 * 4
    assert breach("float32", states, at_text, "hidden", feed)
    assert breach("float32", states[..., 0], at_padding[..., 0], "start_logits", feed) is None
    assert breach("float32", states[..., 0], at_padding[..., 0], "pooled", feed)


def test_a_call_with_two_close_scores_is_judged_at_the_scale_of_all_calls():
    close, clear = Agreement("logits", scale := Scale()), Agreement("logits", scale)
    close.add(np.array([[0.301, 0.3]]), np.array([[0.3, 0.301]]))
    clear.add(np.array([[4.0, -4]]), np.array([[4.0, -4]]))
    assert Limits().tolerance("float16").faults({"close": close, "clear": clear}) is None


def test_a_stated_error_takes_the_place_of_the_snr():
    found = compared([1.0, 2], [1.1, 2.1])
    assert Limits(mean_abs_error={"float32": 0.2}).tolerance("float32").breach(found) is None
    assert "mean error is 0.1" in Limits(mean_abs_error={"float32": 0.05}).tolerance("float32").breach(found)


def test_repeated_samples_differ_and_masks_stay_masks():
    feed = resized({"x": np.float32([[0.5, 2]]), "mask": np.float32([[1, 0]])}, {"x": [0], "mask": [0]}, 3)
    assert feed["x"][:, 1] == pytest.approx([2, 1.8, 1.62])
    assert feed["mask"].tolist() == [[1, 0]] * 3


def verdict(bench, folder, reference, other, *options, status):
    onnx.save(reference, folder / "a.onnx")
    onnx.save(other, folder / "b.onnx")
    command = ["model", "compare", folder / "a.onnx", folder / "b.onnx", "--seconds", 0, "--format", "json"]
    return json.loads(bench.cli(*command, *options, status=status).out)


def test_made_up_inputs_can_fail_a_quantised_file_and_only_real_ones_pass_it(bench, tmp_path):
    plain = layers(1)
    np.savez(tmp_path / "real.npz", h0=noise(20, 3, 8) / 2)
    np.savez(tmp_path / "large.npz", h0=noise(20, 3, 8) * 50)
    np.savez(tmp_path / "marked.npz", h0=noise(20, 3, 8) / 2, origin="synthetic")
    made_up = ("--axis", "length=3")
    for step, options, passed in (
        (0.01, made_up, None),
        (0.01, ("--inputs", tmp_path / "marked.npz"), None),
        (0.01, ("--inputs", tmp_path / "real.npz"), True),
        (0.01, ("--inputs", tmp_path / "large.npz"), False),
        (2, made_up, False),
    ):
        row = verdict(bench, tmp_path, plain, quantised(layers(1), step), *options, status=0 if passed else 1)
        assert (row["passed"], row["outputs"][0]["passed"]) == (passed, passed)


def test_a_file_that_is_right_only_for_one_sample_fails_unless_it_says_so(bench, tmp_path):
    def negated(nodes, batch="batch"):
        return model(nodes, {"x": [batch, 4]}, {"y": [batch, 4]})

    plain = negated([make_node("Neg", ["x"], ["y"])])
    mixing = [
        make_node("ReduceMean", ["x"], ["mean"], axes=[0]),
        make_node("Sub", ["x", "x"], ["zeros"]),
        make_node("Sub", ["zeros", "mean"], ["y"]),
    ]
    row = verdict(bench, tmp_path, plain, negated(mixing), "--profile", status=1)
    assert row["reason"].startswith("with batch = 3, y: its SNR is")
    assert {(one["op_type"], one["reference_nodes"], one["other_nodes"]) for one in row["operators"]} == {
        *(("Neg", 1, 0), ("ReduceMean", 0, 1), ("Sub", 0, 2))
    }
    assert row["operators"][-1]["op_type"] == "Neg"
    assert verdict(bench, tmp_path, plain, negated(mixing, batch=1), status=0)["passed"]
