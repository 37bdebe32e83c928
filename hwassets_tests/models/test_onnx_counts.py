import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

from hwassets.models.graphs.description import describe
from hwassets.models.graphs.macs import count_macs
from hwassets.toolchain.fit import fit
from hwassets.toolchain.nodes import read_graph
from hwassets_tests.models.onnx_files import model


def described(tmp_path, proto):
    (tmp_path / "m.onnx").write_bytes(proto.SerializeToString())
    return next(describe(tmp_path / "m.onnx", alone=True))[0]


def test_the_weights_in_both_branches_count_even_under_one_name(tmp_path):
    def branch():
        nodes = [
            helper.make_node("Constant", [], ["c"], value=numpy_helper.from_array(np.ones((3, 5), np.float32))),
            helper.make_node("Add", ["c", "w"], ["out"]),
        ]
        out = [helper.make_tensor_value_info("out", TensorProto.FLOAT, [3, 5])]
        return helper.make_graph(nodes, "b", [], out, [numpy_helper.from_array(np.ones(5, np.float32), "w")])

    choice = helper.make_node("If", ["go"], ["y"], then_branch=branch(), else_branch=branch())
    row = described(tmp_path, model([choice], {}, {"y": [3, 5]}, {"go": np.bool_(True)}))
    assert (row["n_parameters"], row["macs"]) == (2 * (15 + 5), None)


@pytest.mark.parametrize("operator", ["CausalConvWithState", "GroupedMatMul", "NotYetInvented"])
def test_an_operator_that_was_never_reviewed_gives_no_count_of_macs(tmp_path, operator):
    row = described(tmp_path, model([helper.make_node(operator, ["x"], ["y"])], {"x": [4]}, {"y": [4]}, opset=29))
    assert (row["macs"], row["macs_note"]) == (None, f"the work of {operator} is not counted")


def test_a_tied_matrix_that_the_exporter_wrote_twice_counts_once(tmp_path):
    table, other = np.random.default_rng(0).random((2, 64, 32), np.float32)
    zeros = np.zeros_like(table)
    weights = {"table": table, "head": table.T, "other": other, "a": zeros, "b": zeros}
    row = described(tmp_path, model([helper.make_node("Relu", ["x"], ["y"])], {"x": [4]}, {"y": [4]}, weights))
    assert (row["n_parameters"], row["macs"]) == (4 * 2048, 0)
    assert row["parameters_note"].startswith("2,048 values are copies")


def test_a_size_fixes_the_shapes_that_the_graph_computes(tmp_path):
    """`expand(-1, 4, -1)` is exported with Equal and Where, and ONNX's own inference loses its shape."""
    nodes = [
        helper.make_node("Shape", ["x"], ["shape"]),
        helper.make_node("Gather", ["shape", "one"], ["length"]),
        helper.make_node("Unsqueeze", ["length"], ["lengths"], axes=[0]),
        helper.make_node("Concat", ["start", "lengths", "keep"], ["wanted"], axis=0),
        helper.make_node("Equal", ["wanted", "keep"], ["is_kept"]),
        helper.make_node("Where", ["is_kept", "one", "wanted"], ["sizes"]),
        helper.make_node("Expand", ["x", "sizes"], ["wide"]),
        helper.make_node("MatMul", ["wide", "w"], ["y"]),
    ]
    weights = {"one": np.int64(1), "start": np.int64([4]), "keep": np.int64([-1]), "w": np.ones((6, 5), "f")}
    proto = model(nodes, {"x": ["batch", "length", 6]}, {"y": None}, weights, opset=11)
    assert "set `axes`" in described(tmp_path, proto)["macs_note"]
    assert count_macs(proto, {"x": (1, 7, 6)}) == (4 * 7 * 6 * 5, None)
    [graph] = read_graph(tmp_path / "m.onnx", {"batch": 1, "length": 7, "other": 2})
    row, placed = fit(graph, 730)
    assert [node["placement"] == "constant" for node in placed] == [True] * 6 + [False] * 2
    assert row["note"] == "for batch = 1, length = 7"


def test_packed_weights_count_as_their_values(tmp_path):
    product = helper.make_node("MatMulNBits", ["x", "w", "scales"], ["y"], domain="com.microsoft", K=32, N=4, bits=4)
    weights = {"w": np.ones((4, 1, 16), np.uint8), "scales": np.ones(4, "f")}
    row = described(tmp_path, model([product], {"x": [1, 32]}, {"y": [1, 4]}, weights))
    assert (row["n_parameters"], row["precision"]) == (32 * 4 + 4, "quantised")
