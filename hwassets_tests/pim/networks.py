"""Networks and targets for the compiler's tests."""

from dataclasses import replace

import numpy as np
import onnx
from onnx.helper import make_node

from hwassets.pim.compiler import compile_model
from hwassets.pim.formats.artifacts import load_artifact
from hwassets.pim.formats.targets import built_in
from hwassets_tests.models.onnx_files import model


def target(cores=168, crossbars=96, rows=128, local=2**20):
    base = built_in("arch-a")
    matrix = base.matrix | {"xbar_array_count": crossbars, "xbar_size": [rows, rows], "dac_count": rows}
    memory = base.core["local_memory_config"] | {"memory_size": local}
    core = base.core | {"matrix_config": matrix, "local_memory_config": memory}
    return replace(base, chip=base.chip | {"core_cnt": cores, "core_config": core})


def compiled(folder, network, chosen=None, stages=4):
    onnx.save(network, folder / "m.onnx")
    list(compile_model(folder / "m.onnx", chosen or target(), stages, folder / "out"))
    return load_artifact(folder / "out")


def weights(**shapes):
    rng = np.random.default_rng(0)
    return {name: rng.normal(0, 0.3, shape).astype(np.float32) for name, shape in shapes.items()}


class Graph:
    """Builds a network with random weights. An input that is no tensor's name becomes a constant."""

    def __init__(self, shape=(1, 6, 7, 5), seed=0, opset=17):
        self.shape, self.rng, self.opset = shape, np.random.default_rng(seed), opset
        self.nodes, self.constants = [], {}

    def __call__(self, op, *inputs, outputs=1, **attributes):
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        made = [f"{op.lower()}{len(self.nodes)}{'_' * n}" for n in range(outputs)]
        self.nodes.append(make_node(op, names, made, **attributes))
        return made if outputs > 1 else made[0]

    def _constant(self, value):
        value = np.asarray(value)
        self.constants[name := f"c{len(self.constants)}"] = value.astype("f4") if value.dtype == float else value
        return name

    def random(self, *shape):
        return self.rng.normal(0, np.prod(shape[1:]) ** -0.5, shape)

    def conv(self, x, inputs, outputs, window=(3, 3), group=1, **attributes):
        values = self.random(outputs, inputs // group, *window), self.random(outputs)
        return self("Conv", x, *values, group=group, **{"pads": [side // 2 for side in window] * 2} | attributes)

    def norm(self, x, channels):
        return self("BatchNormalization", x, *self.random(3, channels), 0.5 + self.rng.random(channels))

    def shuffle(self, x, groups, channels, height, width):
        split = self("Reshape", x, [1, groups, channels // groups, height, width])
        return self("Reshape", self("Transpose", split, perm=[0, 2, 1, 3, 4]), [1, -1, height, width])

    def model(self, *outputs):
        return model(self.nodes, {"x": self.shape}, dict.fromkeys(outputs), self.constants, self.opset)


def random_network(seed, length=9):
    """Each node reads one or more earlier tensors, so that many have several readers."""
    rng = np.random.default_rng(seed)
    graph = Graph((1, *rng.integers(3, 13, 3).tolist()), seed, opset=22)
    shapes = {"x": graph.shape[1:]}
    for _ in range(length):
        x = list(shapes)[-1] if rng.random() < 0.7 else str(rng.choice(list(shapes)))
        made, shape = _random_node(graph, rng, x, shapes)
        shapes[made] = shape
    flat = [
        graph("Gemm", graph("Flatten", x), graph.random(4, np.prod(shapes[x])), transB=1) for x in list(shapes)[-3:]
    ]
    return graph.model(graph("Sum", *flat))


def _random_node(graph, rng, x, shapes):
    depth, height, width = shape = shapes[x]
    groups = int(rng.choice([n for n in range(1, depth + 1) if depth % n == 0]))
    window = [int(rng.integers(1, min(side, 3) + 1)) for side in (height, width)]
    strides, pads = rng.integers(1, 3, 2).tolist(), [int(rng.integers(side)) for side in window * 2]
    spans = np.add((height, width), pads[:2]) + pads[2:] - window
    sides = (spans // strides + 1).tolist()
    kind = rng.choice(["conv", "conv", "pool", "join", "concat", "shuffle", "slice", "scale", "curve", "gate", "pad"])
    if kind == "conv":
        count = groups * int(rng.choice([1, 1, 2, 3]))
        return graph.conv(x, depth, count, window, groups, strides=strides, pads=pads), (count, *sides)
    if kind == "pool":
        op, rounds_up = str(rng.choice(["MaxPool", "AveragePool"])), int(rng.integers(2))
        more = {"count_include_pad": int(rng.integers(2))} if op == "AveragePool" and not rounds_up else {}
        if rounds_up:
            last = -(-spans // strides)
            sides = (last + (last * strides < np.add((height, width), pads[:2]))).tolist()
        return graph(op, x, kernel_shape=window, strides=strides, pads=pads, ceil_mode=rounds_up, **more), (
            depth,
            *sides,
        )
    if kind == "join":
        op, same = str(rng.choice(["Sum", "Add", "Sub", "Mul"])), [name for name in shapes if shapes[name] == shape]
        return graph(op, x, *map(str, rng.choice(same, 2 if op == "Sum" else 1))), shape
    if kind == "concat":
        parts = [x, *map(str, rng.choice([name for name in shapes if shapes[name][1:] == shape[1:]], rng.integers(3)))]
        return graph("Concat", *parts, axis=-3), (sum(shapes[name][0] for name in parts), height, width)
    if kind == "shuffle":
        return graph.shuffle(x, groups, *shape), shape
    if kind == "slice":
        start, step = int(rng.integers(depth)), int(rng.integers(1, 3))
        return graph("Slice", x, [start], [depth], [1], [step]), (len(range(start, depth, step)), height, width)
    if kind == "scale":
        op, pair = str(rng.choice(["Mul", "Add", "Sub", "Norm"])), (x, graph.random(depth, 1, 1))
        return graph.norm(x, depth) if op == "Norm" else graph(op, *pair[:: rng.choice([1, -1])]), shape
    if kind == "curve":
        op = str(rng.choice(["Relu", "Clip", "Tanh", "Sigmoid", "HardSwish", "HardSigmoid", "Dropout"]))
        return graph(op, x, *[-0.3, 0.8] * (op == "Clip")), shape
    if kind == "gate":
        return graph("Mul", graph("Sigmoid", graph("ReduceMean", x, [2, -1])), x), shape
    top, left, bottom, right = rng.integers(0, 3, 4).tolist()
    return graph("Pad", x, [0, 0, top, left, 0, 0, bottom, right]), (depth, height + top + bottom, width + left + right)
