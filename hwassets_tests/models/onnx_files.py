"""Small ONNX models for tests."""

from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

LIGHT = Path(onnx.__file__).parent / "backend/test/data/light"


def model(nodes, inputs, outputs, weights=None, opset=17):
    """Inputs and outputs are float shapes by name."""

    def values(shapes):
        return [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name, shape in shapes.items()]

    tensors = [numpy_helper.from_array(np.asarray(array), name) for name, array in (weights or {}).items()]
    graph = helper.make_graph(nodes, "g", values(inputs), values(outputs), tensors)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=8)


def dense(shape=("batch", 300)):
    nodes = [helper.make_node("MatMul", ["x", "w"], ["h"]), helper.make_node("Relu", ["h"], ["y"])]
    return model(nodes, {"x": shape}, {"y": [*shape[:-1], 5]}, {"w": np.ones((300, 5), np.float32)})


def endless():
    info = helper.make_tensor_value_info
    body = helper.make_graph(
        [helper.make_node("Identity", ["go"], ["again"]), helper.make_node("Neg", ["v"], ["next"])],
        "body",
        [info("i", TensorProto.INT64, []), info("go", TensorProto.BOOL, []), info("v", TensorProto.FLOAT, [1])],
        [info("again", TensorProto.BOOL, []), info("next", TensorProto.FLOAT, [1])],
    )
    loop = helper.make_node("Loop", ["n", "yes", "x"], ["y"], body=body)
    return model([loop], {"x": [1]}, {"y": [1]}, {"n": np.int64(2**62), "yes": np.bool_(True)})


def layers(count=2, width=8, wrong=None, dtype=np.float32, seed=0):
    """Products and Tanh over [batch, length, width]. The weights of layer number `wrong` are a tenth too large."""
    rng, nodes, weights = np.random.default_rng(seed), [], {}
    for index in range(count):
        values = rng.normal(size=(width, width)) / width**0.5 * (1.1 if index == wrong else 1)
        weights[f"w{index}"] = values.astype(dtype)
        nodes.append(helper.make_node("MatMul", [f"h{index}", f"w{index}"], [f"p{index}"], f"product{index}"))
        nodes.append(helper.make_node("Tanh", [f"p{index}"], [f"h{index + 1}"], f"tanh{index}"))
    shape = ["batch", "length", width]
    made = model(nodes, {"h0": shape}, {f"h{count}": shape}, weights)
    for value in (*made.graph.input, *made.graph.output):
        value.type.tensor_type.elem_type = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    return made


def quantised(plain, step):
    """Rounds the model's input to 8 bits, in steps of this size."""
    given = plain.graph.input[0].name
    for node in plain.graph.node:
        node.input[:] = ["rounded" if name == given else name for name in node.input]
    plain.graph.initializer.append(numpy_helper.from_array(np.float32(step), "step"))
    plain.graph.initializer.append(numpy_helper.from_array(np.int8(0), "zero"))
    plain.graph.node.insert(0, helper.make_node("QuantizeLinear", [given, "step", "zero"], ["whole"]))
    plain.graph.node.insert(1, helper.make_node("DequantizeLinear", ["whole", "step", "zero"], ["rounded"]))
    return plain


def one_layer(width):
    """The bytes of a model that PIM can compile."""
    nodes, weights = [helper.make_node("Gemm", ["x", "w"], ["y"])], {"w": np.ones((8, width), np.float32)}
    return model(nodes, {"x": [1, 8]}, {"y": [1, width]}, weights).SerializeToString()
