"""The variants that ONNX Runtime's tools make."""

import numpy as np
import onnx
import onnxruntime
import pytest

from hwassets.base.errors import Unavailable
from hwassets.models.graphs.samples import Calibration
from hwassets.models.making import make_variant
from hwassets_tests.models.onnx_files import layers, model

SAMPLES = np.random.default_rng(0).normal(size=(20, 3, 64)).astype("f")


@pytest.mark.parametrize("has_external_data", [False, True])
@pytest.mark.parametrize(
    ("kind", "operator", "precision", "error"),
    [
        ("float16", "Cast", "float16", 0.002),
        ("int8_dynamic", "MatMulInteger", "quantised", 0.1),
        ("int8_static", "QuantizeLinear", "quantised", 0.1),
        ("int4", "MatMulNBits", "quantised", 0.2),
        ("optimised", "MatMul", "float32", 1e-6),
    ],
)
def test_a_variant_takes_the_same_inputs_and_comes_close(tmp_path, kind, operator, precision, error, has_external_data):
    source, target = tmp_path / "stored", tmp_path / "made/variant.onnx"
    onnx.save(layers(2, 64), source, "protobuf", save_as_external_data=has_external_data, location="weights")
    np.savez(tmp_path / "x.npz", h0=SAMPLES)
    target.parent.mkdir()
    before = sorted(tmp_path.iterdir())
    [(row, operators)] = make_variant(kind, source, target, Calibration(tmp_path / "x.npz", 100, False))
    assert (row["precision"], operator in [one["op_type"] for one in operators]) == (precision, True)
    assert row["bytes"] == sum(file.stat().st_size for file in target.parent.iterdir())
    assert sorted(tmp_path.iterdir()) == before  # the source lies in the store
    wanted, got = (onnxruntime.InferenceSession(file).run(None, {"h0": SAMPLES})[0] for file in (source, target))
    assert np.linalg.norm(got - wanted) / np.linalg.norm(wanted) < error


@pytest.mark.parametrize(("kind", "cause"), [("int4", "finds no operator"), ("int8_static", "cannot calibrate")])
def test_a_variant_that_would_not_be_what_it_is_called_is_unavailable(tmp_path, kind, cause):
    onnx.save(model([onnx.helper.make_node("Neg", ["x"], ["y"])], {"x": [1]}, {"y": [1]}), tmp_path / "a.onnx")
    with pytest.raises(Unavailable, match=cause):
        list(make_variant(kind, tmp_path / "a.onnx", tmp_path / "b.onnx", None))
