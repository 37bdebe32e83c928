"""A made-up model for the demo, VGG8 for MNIST-shaped input with random weights, and made-up pictures for it."""

import itertools
from collections.abc import Sequence
from pathlib import Path

import numpy as np


def write_vgg8(path: Path, channels: Sequence[int], dense: int) -> Path:
    import onnx
    from onnx import helper, numpy_helper

    rng, nodes, weights = np.random.default_rng(0), list[onnx.NodeProto](), list[onnx.TensorProto]()

    def add(op: str, *shape: int, **attributes: object) -> None:
        name, inputs = f"{op.lower()}{len(nodes)}", [nodes[-1].output[0] if nodes else "image"]
        if shape:
            values = (rng.normal(0, (2 / np.prod(shape[1:])) ** 0.5, shape), rng.normal(0, 0.1, shape[0]))
            weights.extend(numpy_helper.from_array(v.astype(np.float32), f"{name}.{n}") for n, v in enumerate(values))
            inputs += [tensor.name for tensor in weights[-2:]]
        nodes.append(helper.make_node(op, inputs, [name], name, **attributes))  # type: ignore[arg-type]

    for before, width in itertools.pairwise([1, *channels]):
        for depth in (before, width):
            add("Conv", width, depth, 3, 3, kernel_shape=[3, 3], pads=[1] * 4)
            add("Relu")
        add("MaxPool", kernel_shape=[2, 2], strides=[2, 2])
    add("Flatten")
    add("Gemm", dense, 9 * channels[-1], transB=1)
    add("Relu")
    add("Gemm", 10, dense, transB=1)
    ends = [
        [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)]
        for name, shape in (("image", [1, 1, 28, 28]), (nodes[-1].name, [1, 10]))
    ]
    model = helper.make_model(
        helper.make_graph(nodes, "vgg8", ends[0], ends[1], weights),
        opset_imports=[helper.make_opsetid("", 17)],
        ir_version=8,
    )
    helper.set_model_props(model, {"origin": "synthetic"})
    path.write_bytes(model.SerializeToString())
    return path


def write_images(path: Path) -> None:
    """Smooth random pictures for that model, to calibrate with."""
    coarse = np.random.default_rng(0).random((24, 1, 7, 7), np.float32)
    np.savez(path, image=coarse.repeat(4, 2).repeat(4, 3), origin="synthetic")
