import json
from dataclasses import replace

import numpy as np
import onnx
import pytest

from hwassets.base.errors import HwassetsError, Unavailable
from hwassets.pim.compiler import compile_model
from hwassets.pim.formats import isa
from hwassets.pim.formats.artifacts import load_artifact
from hwassets.pim.formats.targets import built_in
from hwassets.pim.simulate.machine import Machine, Schedule
from hwassets.pim.simulate.simulation import compare, references, simulate
from hwassets.pim.verify.verifier import verify
from hwassets_tests.models.onnx_files import LIGHT, dense
from hwassets_tests.pim.networks import Graph, compiled, random_network, target
from hwassets_tests.support.samples import SAMPLES

NETWORKS = {
    "sum": lambda g: g("Sum", g.conv("x", 6, 6), "x", g("Relu", "x"), g.random(6, 1, 1)),
    "concat": lambda g: g.conv(g("Concat", g.conv("x", 6, 4), "x", "x", axis=1), 16, 3),
    "flat concat": lambda g: g("Concat", g("Flatten", g.conv("x", 6, 2)), g("Flatten", "x"), axis=1),
    "clip": lambda g: g("Clip", g("Clip", g.conv("x", 6, 4), "", 0.7), -0.2),
    "grouped": lambda g: g.conv(g.conv("x", 6, 300, group=3), 300, 90, group=30, strides=[2, 1]),
    "depthwise": lambda g: g.conv(g.norm(g.conv("x", 6, 6, (3, 2), group=6, strides=[2, 2]), 6), 6, 12, group=6),
    "shuffle": lambda g: g.conv(g.shuffle(g.conv("x", 6, 12), 3, 12, 7, 5), 12, 4, group=2),
    "split": lambda g: g("Sub", *g("Split", g.conv("x", 6, 8), outputs=2, axis=1)),
    "per channel": lambda g: g("Add", g.random(1, 6, 1, 1), g("Mul", g.norm(g("Relu", "x"), 6), g.random(6, 1, 1))),
    "normalised input": lambda g: g.conv(g("Div", g("Sub", "x", g.random(6, 1, 1)), 0.3), 6, 2),
    "dropout": lambda g: g("Dropout", g.conv("x", 6, 4), 0.5, outputs=2)[0],
    "pad": lambda g: g.conv(g("Pad", "x", [0, 0, 0, 2, 0, 0, 1, 1]), 6, 6, group=6, strides=[2, 2]),
    "rounded pool": lambda g: g("MaxPool", g.conv("x", 6, 4), kernel_shape=[2, 2], strides=[2, 2], ceil_mode=1),
    "gate": lambda g: g("Mul", g("HardSigmoid", g.conv(g("GlobalAveragePool", "x"), 6, 6, (1, 1))), g("Tanh", "x")),
    "wide": lambda g: g(
        "Relu", g("Gemm", g("Flatten", g.conv("x", 6, 400)), g.random(40, 14_000), g.random(40), transB=1)
    ),
    "mean less each": lambda g: g("Sub", g("GlobalAveragePool", "x"), g("Sub", "x", g("GlobalMaxPool", "x"))),
    "channels last": lambda g: g.conv(g("Transpose", "x", perm=[0, 3, 1, 2]), 5, 3),
}


def passes(folder):
    return [row.get("passed") for row in simulate(folder / "m.onnx", folder / "out", None)]


@pytest.mark.parametrize("name", NETWORKS)
def test_each_operator_is_safe_and_matches_onnx_runtime_under_all_schedules(tmp_path, name):
    graph = Graph()
    artifact = compiled(tmp_path, graph.model(NETWORKS[name](graph)))
    assert (verify(artifact).verdict, artifact.host_operators, passes(tmp_path)) == ("safe", [], [True] * 4)
    assert max(map(sum, artifact.groups)) <= 96


@pytest.mark.parametrize("seed", range(40))
def test_a_random_network_matches_on_a_chip_with_small_crossbars(tmp_path, seed):
    artifact = compiled(tmp_path, random_network(seed), target(1024, 2 + seed % 7, 16), 1 + seed % 5)
    assert (verify(artifact).verdict, max(map(sum, artifact.groups)) <= 2 + seed % 7) == ("safe", True)
    inputs, wanted = references(tmp_path / "m.onnx")
    found = Machine(artifact, np.load(tmp_path / "out/pim/weights.npz")).run(inputs[:2], Schedule("random", seed))
    np.testing.assert_allclose(np.concatenate(found), wanted[:2], atol=1e-4, rtol=1e-4)


def test_a_grouped_convolution_takes_crossbars_for_its_groups_alone(tmp_path):
    graph = Graph((1, 512, 1, 1))
    artifact = compiled(tmp_path, graph.model(graph.conv("x", 512, 512, (1, 1), group=4)))
    assert artifact.groups == [[4] * 4]  # 128 * 128 weights each, at 32 to a crossbar's row


def test_a_layer_gets_more_bands_until_it_fits_local_memory(tmp_path):
    graph = Graph((1, 4, 24, 10))
    compiled(tmp_path, graph.model(graph.conv("x", 4, 8)), target(local=420))
    export = load_artifact(tmp_path / "out", for_timing=True)
    # Two rows need 4 * 12 * 4 in, 2 * 10 * 8 out, a patch of 36, and 8 each for the bias and a product: 404 bytes.
    assert (len(export.programs), passes(tmp_path)) == (12, [True] * 4)


def test_strides_are_not_scaled_like_addresses_in_the_export(tmp_path):
    graph = Graph()
    compiled(tmp_path, graph.model(graph.shuffle("x", 2, 6, 7, 5)))
    program = load_artifact(tmp_path / "out", for_timing=True).programs[0]
    assert program["a"][(program["op"] == isa.SLDI) & (program["rd"] == 3)].tolist() == [6, 5]  # channels, pixels


def test_constants_are_folded_at_the_models_opset(tmp_path):
    graph = Graph(opset=9)
    shares = graph("Reshape", graph("Softmax", graph.random(1, 2, 3), axis=1), [6])  # over all six, before opset 13
    scale = graph("Unsqueeze", shares, axes=[2, 1])
    graph("LRN", "x", size=3)  # nothing reads it
    artifact = compiled(tmp_path, graph.model(graph("Clip", graph("Mul", "x", scale), min=-0.5, max=0.5)))
    assert (artifact.host_operators, passes(tmp_path)) == ([], [True] * 4)


@pytest.mark.samples
def test_the_opset_11_sample_compiles(tmp_path):
    compiled(tmp_path, onnx.load(SAMPLES / "failing/pim-opset11/unsqueeze_opset11.onnx"))
    assert passes(tmp_path) == [True] * 4


def classifier(graph, classes=2000):
    return graph("Gemm", graph("Flatten", graph.conv("x", 6, 2)), graph.random(classes, 70) / 10, transB=1)


@pytest.mark.parametrize(
    ("tail", "on_host"),
    [
        (lambda g, x: [g("Softmax", x)], ["Softmax"]),
        (lambda g, x: [g("Relu", g("Mul", g("Exp", x), 2.0))], ["Exp", "Mul", "Relu"]),
        (lambda g, x: [x, g("Div", x, g("ReduceL2", x))], ["ReduceL2", "Div"]),
    ],
)
def test_a_tail_runs_on_the_host(tmp_path, tail, on_host):
    graph = Graph()
    artifact = compiled(tmp_path, graph.model(*tail(graph, classifier(graph))))
    assert (artifact.host_operators, passes(tmp_path)) == (on_host, [True] * 4)
    (host := onnx.load(tmp_path / "out/pim/host.onnx")).graph.node[0].op_type = "Neg"
    onnx.save(host, tmp_path / "out/pim/host.onnx")
    with pytest.raises(HwassetsError, match=r"host\.onnx, does not give the model's outputs"):
        passes(tmp_path)


def test_an_operator_that_falls_to_the_host_leaves_the_chips_output_alone(tmp_path):
    graph = Graph()
    artifact = compiled(tmp_path, graph.model(graph("Sub", graph.random(7, 5), graph.conv("x", 6, 2))))
    assert (artifact.host_operators, passes(tmp_path)) == (["Sub"], [True] * 4)


def test_simulate_needs_no_lab_and_sees_an_error_that_a_softmax_hides(bench, tmp_path):
    graph = Graph()
    onnx.save(graph.model(graph("Softmax", classifier(graph))), path := tmp_path / "m.onnx")
    warned = bench.cli("pim", "compile", path, "-o", out := tmp_path / "out", "--target", "arch-a").err
    assert "its tail (Softmax) runs on the host" in warned
    assert bench.cli("pim", "simulate", out, path).out.count("matches") == 4
    _, before = references(path)
    graph.constants["c2"] *= 1.5
    onnx.save(graph.model(graph.nodes[-1].output[0]), path)
    assert compare(before, references(path)[1]).get("passed") is not False  # the probabilities alone would not tell
    found = json.loads(bench.cli("pim", "simulate", out / "pim", path, "--format", "json", status=1).out)
    assert [row["passed"] for row in found["schedules"]] == [False] * 4
    onnx.save(dense(), path)
    assert "the artifact is of another model" in bench.cli("pim", "simulate", out, path, status=1).err
    assert "has no weights.npz" in bench.cli("pim", "simulate", out / "pimsim_nn", path, status=1).err


def test_the_rows_name_the_tail_and_the_lack_of_global_memory(bench):
    graph = Graph((1, 20, 200, 200))
    bench.drop("net.onnx", graph.model(graph("Softmax", graph("Relu", "x"), axis=1)).SerializeToString())
    built_in("arch-a").write(bench.root)
    bench.configure("[pim]\narchitectures = ['arch-a', 'mine']\ntargets.mine = 'target.json'")
    bench.cli("materialize", "pim_estimates")
    lack = "it needs 1,600,000 bytes of global memory, and "  # the input and the output
    caveat = f"its tail (Softmax) runs on the host, and is in no figure; {lack}arch-a is assumed to have 1,048,576"
    assert bench.rows("SELECT device, host_operators, caveat FROM pim_artifacts") == [("arch-a", "Softmax", caveat)]
    assert bench.value("SELECT caveat FROM pim_estimates").endswith(caveat)
    assert bench.rows("SELECT caveat, reason FROM model_targets WHERE kind = 'pim' ORDER BY target") == [
        (f"the target's latencies and mesh are assumed; {caveat}", None),
        (None, f"unavailable: {lack}mine has 1,048,576 (global_memory_config.memory_size)"),
    ]


@pytest.mark.parametrize(
    ("network", "cause"),
    [
        (lambda g: [g.conv(g("Softmax", "x"), 6, 2)], r"^Softmax \(softmax0\) cannot be mapped: the instruction set"),
        (lambda g: [g("Softmax", "x")], "nothing of it would run on the chip"),
        (lambda g: [g("Relu", "x"), g.conv(g("Exp", "x"), 6, 2)], "would need 2 tensors from the chip.*Exp"),
        (lambda g: [g("Relu", "x"), g("Relu", g.random(2))], "its output relu1 is a constant"),
        (lambda g: [g("Unheard", g("Relu", "x"))], "ONNX Runtime refuses it"),
        (lambda g: [g.conv("x", 6, 2, dilations=[2, 2])], "no dilation"),
        (lambda g: [g.conv(g("Concat", "x", "x", axis=3), 6, 2)], "moves only whole channels"),
        (lambda g: [g.conv(g("Transpose", g("Relu", "x"), perm=[0, 1, 3, 2]), 6, 2)], "moves only whole channels"),
        (lambda g: [g.conv(g("Reshape", "x", [1, 6, 5, 7]), 6, 2)], "in the shape that it was made in"),
        (lambda g: [g.conv(g("Mul", "x", g.random(5)), 6, 2)], "one number for each channel"),
        (lambda g: [g.conv(g("Pad", "x", [0, 0, 1, 1] * 2, mode="edge"), 6, 2)], "only rows and columns of zeros"),
        (lambda g: [g.conv(g("Add", "x", g("RandomNormal", shape=[1])), 6, 2)], "RandomNormal .* does not cover it"),
        (lambda g: [g("FusedConv", g("Relu", "x"), g.random(2, 6, 1, 1), domain="other")], "FusedConv"),
    ],
)
def test_what_cannot_be_mapped_is_refused_by_name(tmp_path, network, cause):
    graph = Graph()
    made = graph.model(*network(graph))
    made.opset_import.add(domain="other", version=1)
    with pytest.raises(Unavailable, match=cause):
        compiled(tmp_path, made)


def test_a_refusal_lists_every_obstacle_and_writes_nothing(tmp_path):
    graph = Graph((1, 6, 300, 300))
    x = graph.conv(graph("LRN", graph.conv(graph("LRN", "x", size=3), 6, 6), size=3), 6, 6, dilations=[2, 2])
    network = graph.model(graph("Softmax", graph.conv(x, 6, 200)))
    with pytest.raises(Unavailable) as refusal:
        compiled(tmp_path, network, replace(target(2, 2, local=10_000), is_assumed=False))
    causes = ("LRN (lrn0 and 1 more)", "no dilation", "local memory", "need 8 crossbars, and arch-a has 4", "global")
    assert [cause for cause in (*causes, "it has 5 obstacles") if cause not in str(refusal.value)] == []
    assert ("Softmax" in str(refusal.value), (tmp_path / "out").exists()) == (False, False)
    with pytest.raises(Unavailable, match="in 2 stages it needs 2 cores, and arch-a has 1"):
        compiled(tmp_path, (graph := Graph()).model(graph.conv(graph.conv("x", 6, 6), 6, 6)), target(1), 2)


@pytest.mark.parametrize("name", ["squeezenet", "shufflenet"])
def test_a_light_network_compiles_and_is_safe(tmp_path, name):
    list(compile_model(LIGHT / f"light_{name}.onnx", built_in("arch-a"), 4, tmp_path))
    artifact = load_artifact(tmp_path)
    assert (verify(artifact).verdict, artifact.host_operators) == ("safe", ["Softmax"])


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("inception_v1", "^LRN .* the instruction set has no division"),
        ("zfnet512", "LRN .* crossbars, and arch-a has 16,128"),
        ("vgg19", r"^its weights need 35,\d00 crossbars"),  # 143.7 million weights, at 4,096 to a crossbar
    ],
)
def test_a_light_network_is_refused_for_a_limit_of_the_chip(tmp_path, name, cause):
    with pytest.raises(Unavailable, match=cause):
        list(compile_model(LIGHT / f"light_{name}.onnx", built_in("arch-a"), 4, tmp_path))
