import csv

import numpy as np
import onnx
import pytest
from onnx.helper import make_node

from hwassets.base.errors import HwassetsError
from hwassets.toolchain.fit import fit
from hwassets.toolchain.nodes import read_graph
from hwassets.toolchain.operators import SUPPORT
from hwassets.toolchain.preview import Setting, preview
from hwassets_tests.models.onnx_files import LIGHT, model
from hwassets_tests.support.samples import SAMPLES

PLATFORMS = (520, 720, 530, 730)
IMAGE = [1, 4, 32, 32]


@pytest.mark.parametrize(
    ("op", "shape", "operands", "attributes", "places"),
    [
        ("Conv", IMAGE, [np.ones((1, 4, 13, 13), "f")], {}, "onnn"),
        ("Conv", IMAGE, [np.ones((1, 4, 1, 1), "f")], {"strides": [5, 1]}, "oonn"),
        ("Conv", IMAGE, [np.ones((1, 4, 1, 1), "f")], {"strides": [1, 5]}, "nnnn"),
        ("Add", [1, 1, 1, 1, 2], [np.ones(2, "f")], {}, "ooon"),
        ("Clip", IMAGE, [np.float32(0), np.float32(6)], {}, "nnnn"),
        ("Clip", IMAGE, [np.float32(-1)], {}, "oooo"),
        ("Pow", IMAGE, [np.float32(3)], {}, "oooo"),
        ("Pad", IMAGE, [np.array([0, 0, 1, 1, 0, 0, 1, 1])], {}, "nnnn"),
        ("Pad", IMAGE, [np.array([0, 0, 0, 0, 1, 0, 0, 0])], {}, "oooo"),
        ("Slice", IMAGE, [np.array([n]) for n in (0, 4, 1, 2)], {}, "oooo"),
        ("GlobalAveragePool", IMAGE, [], {}, "onnn"),
        ("GlobalAveragePool", [1, 4, "h", "w"], [], {}, "uuuu"),
        ("ReduceSum", IMAGE, [np.array([-1])], {}, "onnn"),
        ("ReduceSum", IMAGE, [], {}, "ooon"),
        ("MatMul", [1, 8, 4], [np.ones((4, 4), "f")], {}, "onnn"),
        ("Transpose", IMAGE, [], {"perm": [0, 2, 3, 1]}, "oonn"),
        ("MaxPool", IMAGE, [], {"kernel_shape": [2, 2], "strides": [3, 3]}, "onnn"),
        ("MaxPool", IMAGE, [], {"kernel_shape": [5, 5], "ceil_mode": 1}, "oooo"),
        ("Softmax", IMAGE, [], {}, "oonn"),
        ("Gelu", IMAGE, [], {}, "uuuu"),
    ],
)
def test_conditions_are_checked_against_real_attributes_and_shapes(tmp_path, op, shape, operands, attributes, places):
    weights = {f"w{index}": values for index, values in enumerate(operands)}
    onnx.save(
        model([make_node(op, ["x", *weights], ["y"], **attributes)], {"x": shape}, {"y": None}, weights),
        tmp_path / "m.onnx",
    )
    [graph] = read_graph(tmp_path / "m.onnx")
    assert "".join(fit(graph, platform)[1][0]["placement"][0] for platform in PLATFORMS) == places


def test_resnet_lacks_these_operators_and_540_is_not_guessed():
    [graph] = read_graph(LIGHT / "light_resnet50.onnx")
    assert [fit(graph, platform)[0]["outside_operators"] for platform in PLATFORMS] == [
        *("AveragePool, Reshape, Softmax, Sum", "AveragePool, Softmax, Sum"),
        *["AveragePool, Sum"] * 2,
    ]
    assert fit(graph, 540)[0]["verdict"] == "unknown"


@pytest.mark.samples
def test_the_operator_facts_are_knerons():
    for row in csv.DictReader((SAMPLES / "kneron/operator_support.csv").read_text().splitlines()):
        assert set(SUPPORT.get(row.pop("op"), ())) == {int(key[3:]) for key, said in row.items() if said != "no"}


def two_convolutions():
    rng = np.random.default_rng(0)
    nodes = [
        make_node("Conv", ["x", "w"], ["a"], "first"),
        make_node("Relu", ["a"], ["b"]),
        make_node("Conv", ["b", "v"], ["y"]),
    ]
    weights = {"w": rng.normal(0, 0.2, (16, 3, 3, 3)).astype("f"), "v": rng.normal(0, 0.1, (8, 16, 3, 3)).astype("f")}
    return model(nodes, {"x": ["n", 3, 16, 16]}, {"y": ["n", 8, 12, 12]}, weights, opset=11), rng.normal(
        size=(48, 3, 16, 16)
    )


def test_snr_follows_the_widths_and_the_advice_is_legal(bench):
    network, samples = two_convolutions()
    bench.drop("net.onnx", network.SerializeToString())
    np.save(bench.root / "s.npy", samples)
    assert (
        "random inputs cannot choose" in bench.cli("materialize", "quantisation_previews", "--config", "net-d8w8").out
    )
    twins = "".join(
        f"[toolchain.configs.c{n}]\nplatform = 730\nmode = {n}\ndata_analysis_pct = 0.9999\n" for n in (1, 2)
    )
    bench.configure(f"[toolchain]\ncalibration.net = 's.npy'\ntarget_snr_db = 12\n{twins}")
    bench.cli("materialize", "quantisation_previews", "toolchain_fit")
    snr = dict(bench.rows("SELECT setting, snr_db FROM quantisation_previews WHERE origin = 'proxy'"))
    assert len(snr) == 7
    # With optimisation on, 8/8 falls to 20 dB; with a share taken for a percentage, to 0; with 99.9%, 16/16 to 45.
    assert snr["d16w16"] > 55 > snr["d8w8"] > 28 > snr["d8w4"] > 12
    assert bench.rows(
        "SELECT platform, setting[:4] FROM toolchain_advice WHERE platform IN (520, 720, 730) ORDER BY 1"
    ) == [*((520, "d8w8"), (720, "d8w8"), (730, "d8w4"))]
    layers = bench.value("SELECT list(snr_db ORDER BY layer_index) FROM quantisation_layers WHERE setting = 'd8w8'")
    assert (len(layers), layers[-1]) == (3, snr["d8w8"])
    assert bench.value("SELECT list(verdict ORDER BY platform) FROM toolchain_fit") == [
        "fits",
        "fits",
        "unknown",
        *["fits"] * 3,
    ]


def test_samples_that_do_not_suit_the_model_are_refused(tmp_path):
    network, samples = two_convolutions()
    onnx.save(network, tmp_path / "m.onnx")
    for wrong, cause in (
        (samples.transpose(0, 2, 3, 1), "of shape"),
        (samples[:2], "has 2 samples"),
        (np.array([{}] * 4), "without pickles"),
    ):
        np.savez(tmp_path / "s.npz", wrong)
        with pytest.raises(HwassetsError, match=f"s.npz .*{cause}"):
            next(preview(tmp_path / "m.onnx", tmp_path / "s.npz", 48, Setting(8, 8, 0.999)))


def test_a_previews_snr_does_not_depend_on_how_the_weights_are_written(tmp_path):
    rng = np.random.default_rng(0)
    w, b = rng.normal(size=(32, 8)).astype("f"), rng.normal(0, 5, 8).astype("f")
    np.save(tmp_path / "s.npy", rng.normal(size=(48, 32)))
    gemm = make_node("Gemm", ["x", "w", "b"], ["y"])
    found = []
    for nodes, weights in (
        ([gemm], {"w": w, "b": b}),
        ([make_node("Constant", [], ["w"], value=onnx.numpy_helper.from_array(w)), gemm], {"b": b}),
        ([make_node("Transpose", ["t"], ["w"]), gemm], {"t": w.T, "b": b}),
        ([make_node("Gemm", ["x", "w", "b"], ["y"], beta=2.0)], {"w": w, "b": b / 2}),
    ):
        onnx.save(model(nodes, {"x": [1, 32]}, {"y": [1, 8]}, weights), tmp_path / "m.onnx")
        found.append(next(preview(tmp_path / "m.onnx", tmp_path / "s.npy", 48, Setting(8, 4, 0.999)))[0]["snr_db"])
    assert found == pytest.approx([found[0]] * 4)


def test_a_model_of_a_later_opset_is_not_said_to_fit(tmp_path):
    onnx.save(model([make_node("Relu", ["x"], ["y"])], {"x": IMAGE}, {"y": IMAGE}, opset=21), tmp_path / "m.onnx")
    assert fit(next(read_graph(tmp_path / "m.onnx")), 730)[0]["verdict"] == "unknown"


def test_a_masks_constant_does_not_take_the_range_and_the_layer_that_loses_most_is_found(tmp_path):
    rng = np.random.default_rng(0)
    samples = {"x": rng.normal(size=(8, 8)), "hidden": np.arange(8) > rng.integers(2, 7, (8, 1))}
    np.savez(tmp_path / "s.npz", **{name: rows.repeat(3, 0) for name, rows in samples.items()})  # so none is clipped
    nodes = [
        make_node("MatMul", ["x", "w"], ["scores"]),
        make_node("Mul", ["hidden", "lowest"], ["mask"]),
        make_node("Add", ["scores", "mask"], ["masked"]),
        make_node("Softmax", ["masked"], ["shares"]),
        make_node("Add", ["shares", "offset"], ["shifted"]),
        make_node("Sub", ["shifted", "offset"], ["y"]),
    ]

    def previewed(offset, bits):
        weights = {
            "w": rng.normal(0, 0.3, (8, 8)).astype("f"),
            "lowest": np.finfo("f").min,
            "offset": np.float32(offset),
        }
        onnx.save(model(nodes, {"x": ["n", 8], "hidden": ["n", 8]}, {"y": ["n", 8]}, weights), tmp_path / "m.onnx")
        return next(preview(tmp_path / "m.onnx", tmp_path / "s.npz", 24, Setting(bits, bits, 1)))

    row, _, _ = previewed(0.1, 16)
    assert (row["snr_db"] > 60, row["caveat"][:43]) == (True, "its mask constant -3.4e+38 was taken as -30")
    row, layers, _ = previewed(50, 8)  # 8 bits have steps of 0.4 there
    assert (row["snr_db"] < 15, max(layers, key=lambda layer: layer["fall_db"] or 0)["layer"]) == (True, "shifted")
