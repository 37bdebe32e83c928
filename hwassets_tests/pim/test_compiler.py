import json
import sys
from dataclasses import replace

import numpy as np
import pytest
from onnx.helper import make_node

from hwassets.models.synthetic import write_vgg8
from hwassets.pim.formats import isa
from hwassets.pim.formats.artifacts import load_artifact
from hwassets.pim.formats.targets import built_in, load_target
from hwassets.pim.simulate.machine import Machine, Schedule
from hwassets.pim.simulate.simulation import compare, references, simulate
from hwassets.pim.verify.verifier import verify
from hwassets_tests.models.onnx_files import dense, model
from hwassets_tests.pim.networks import compiled, target, weights
from hwassets_tests.pim.programs import READER, WRITER, write


def every_operator():
    nodes = [
        make_node("Conv", ["x", "w"], ["a"], strides=[2, 1], pads=[2, 0, 0, 1]),
        make_node("BatchNormalization", ["a", "scale", "shift", "mean", "var"], ["b"]),
        make_node("Relu", ["b"], ["c"]),
        make_node("Conv", ["b", "v", "shift"], ["d"], auto_pad="SAME_LOWER"),
        make_node("Add", ["c", "d"], ["e"]),
        make_node("MaxPool", ["e"], ["f"], kernel_shape=[3, 3], pads=[1, 1, 1, 1]),
        make_node("AveragePool", ["f"], ["g"], kernel_shape=[2, 3], strides=[1, 2], pads=[1, 1, 0, 1]),
        make_node(
            "AveragePool", ["g"], ["h"], kernel_shape=[2, 2], strides=[2, 2], pads=[0, 1, 1, 0], count_include_pad=1
        ),
        make_node("Reshape", ["h", "flat"], ["i"]),
        make_node("MatMul", ["i", "m"], ["j"]),
        make_node("Add", ["k", "j"], ["l"]),
        make_node("Gemm", ["l", "n", "o"], ["y"], alpha=0.5, beta=2.0, transB=1),
    ]
    values = weights(
        w=(40, 2, 3, 2), scale=40, shift=40, mean=40, var=40, v=(40, 40, 2, 2), m=(240, 70), k=70, n=(3, 70), o=3
    )
    return model(
        nodes,
        {"x": ["batch", 2, 9, 8]},
        {"y": [1, 3]},
        values | {"var": values["var"] ** 2 + 1, "flat": np.array([0, -1])},
    )


@pytest.mark.parametrize(("cores", "crossbars", "stages"), [(168, 96, 4), (168, 2, 1), (5, 96, 3), (168, 96, 99)])
def test_every_operator_matches_onnx_runtime_within_the_targets_counts(tmp_path, cores, crossbars, stages):
    artifact = compiled(tmp_path, every_operator(), target(cores, crossbars), stages)
    assert (len(artifact.programs) <= cores, max(map(sum, artifact.groups)) <= crossbars) == (True, True)
    assert (verify(artifact).verdict, artifact.config["stages"]) == ("safe", min(stages, 9))
    assert [row["passed"] for row in simulate(tmp_path / "m.onnx", tmp_path / "out", None)] == [True] * 4


def without(artifact, core, pc):
    return replace(
        artifact, programs=[np.delete(p, pc) if n == core else p.copy() for n, p in enumerate(artifact.programs)]
    )


def test_every_sync_and_wait_is_needed_and_a_stall_exposes_a_removed_release(tmp_path):
    same = {"pads": [1] * 4}
    nodes = [make_node("Conv", ["x", "w"], ["a"], **same), make_node("Conv", ["a", "w"], ["y"], **same)]
    artifact = compiled(tmp_path, model(nodes, {"x": [1, 2, 8, 2]}, {"y": [1, 2, 8, 2]}, weights(w=(2, 2, 3, 3))))
    signals = [(core, pc) for core, p in enumerate(artifact.programs) for pc in (p["op"] >= isa.WAIT).nonzero()[0]]
    assert len(signals) == 28
    assert "safe" not in {verify(without(artifact, *place)).verdict for place in signals}

    load = verify(artifact).shared_load
    reader = artifact.programs[load.core]
    releases = (reader["op"] == isa.SYNC).nonzero()[0]
    broken = without(artifact, load.core, releases)
    for writer in reader["a"][releases]:
        broken.programs[writer]["g2"][-1] -= 1  # it no longer waits for that release
    assert verify(broken).verdict == "race"
    inputs, wanted = references(tmp_path / "m.onnx")
    stalled, known = Schedule("stalled", 11, (load.core, load.pc)), np.load(tmp_path / "out/pim/weights.npz")
    assert [compare(Machine(one, known).run(inputs, stalled), wanted)["passed"] for one in (artifact, broken)] == [
        True,
        False,
    ]


def test_vgg8_is_compiled_proven_estimated_and_matches_on_both_architectures(bench):
    write_vgg8(bench.root / "inbox/vgg8.onnx", (8, 16, 32), 64)
    bench.cli("materialize", "group:pim")
    assert bench.rows(
        "SELECT device, stages, verdict, shared_publications > 0, report_agrees, numerics_passed, compiler "
        "FROM pim_latest ORDER BY 1"
    ) == [(name, 4, "safe", True, True, True, "hwassets reference compiler 2") for name in ("arch-a", "arch-b")]
    assert bench.value("SELECT count(*) FROM pim_simulations WHERE passed AND reason IS NULL") == 8
    assert bench.rows(
        "SELECT DISTINCT element_bits, steady_period_ns BETWEEN period_ns AND latency_ns / 2 FROM pim_estimates"
    ) == [(8, True)]
    native, export = (load_artifact(bench.root / "exports/pim/arch-a/vgg8" / name) for name in ("pim", "pimsim_nn"))
    assert [artifact.programs[0][artifact.programs[0]["op"] == isa.ST]["g3"][0] for artifact in (native, export)] == [
        4 * 28 * 8,
        28 * 8,
    ]
    assert load_target("a", bench.root / "exports/pim/arch-a/vgg8/target/target.json").chip["core_cnt"] == 168
    run = json.loads((bench.root / "exports/pim/arch-a/vgg8/target/target.json").read_text())["sim_config"]
    assert run == {"sim_mode": 1, "latency_timeout_ms": pytest.approx(12.87, rel=0.01)}  # pimsim-nn takes 1.287 ms
    steady = bench.value("SELECT steady_period_ns FROM pim_estimates WHERE device = 'arch-a'")
    assert steady == pytest.approx(418_253, rel=0.005)  # pimsim-nn's
    assert bench.value("SELECT period_ms FROM model_targets WHERE target = 'arch-a'") == steady / 1e6
    assert f"{steady / 1000:.6g}" in bench.cli("sql", "pim_speeds").out
    for query in ("where_to_run", "what_to_ship"):
        assert "latencies and mesh are assumed" in bench.cli("sql", query).out
    watched = bench.rows("SELECT DISTINCT metric FROM measurements WHERE domain = 'pim' AND is_watched ORDER BY 1")
    assert watched == [("energy_pj",), ("steady_period_ns",)]
    bench.cli("materialize", "pim_compiled", "--force", "--device", "arch-a")
    bench.cli("materialize", "group:pim")
    linked = "SELECT period_ms, numerics_passed FROM model_targets WHERE target = 'arch-a'"
    assert bench.rows(linked) == [(steady / 1e6, True)]


COMPILER = """
import json, os, shutil, sys
json.dump([os.environ["OMP_NUM_THREADS"], *sys.argv[1:]], open(__file__ + ".call", "w"))
shutil.copytree(os.path.dirname(__file__) + "/made/pim", os.path.dirname(sys.argv[3]) + "/pim")
"""
SIMULATOR = """
import os, sys
import numpy as np
inputs, outputs, policy, *stall = sys.argv[1:]
os.mkdir(outputs)
for name in os.listdir(inputs):
    total = max(0, np.fromfile(f"{inputs}/{name}", np.float32).sum()) + (stall == ["3:2:1:10000"])
    np.full(5, total, np.float32).tofile(f"{outputs}/{name.replace('input', 'output')}")
"""


def test_outside_tools_are_called_as_the_reference_test_calls_them(bench):
    """Both are stand-ins: Raptor is closed."""
    write(bench.root / "made/pim", WRITER, READER, READER)
    write(bench.root / "inbox/old", WRITER[:-20], READER, READER)
    for name, code in (("raptor.py", COMPILER), ("sim.py", SIMULATOR)):
        (bench.root / name).write_text(code)
    built_in("arch-b").write(bench.root)
    settings = "[pim]\narchitectures = ['mine']\ntargets.mine = 'target.json'\n"
    settings += f"compiler = ['{sys.executable}', './raptor.py']\n"
    bench.configure(settings)
    bench.drop("net.onnx", dense().SerializeToString())
    assert "pim_is_race_free failed" in bench.cli("materialize", "group:pim", status=1).err
    call = json.loads((bench.root / "raptor.py.call").read_text())
    assert {"--maccel=PIM", "--crossbar-size=128", "--crossbar-count=128", "--core-count=138", "--pipeline=4"} < set(
        call
    )
    assert call[0] == "1"
    assert bench.rows("SELECT device, config, verdict FROM pim_estimates ORDER BY 2") == [
        ("mine", "net", "safe"),
        ("mine", "old", "race"),
    ]
    assert bench.rows("SELECT passed, contains(reason, 'unchecked') FROM pim_simulations") == [(None, True)]

    template = f"simulator = ['{sys.executable}', './sim.py', '{{input_dir}}', '{{output_dir}}', '{{policy}}']\n"
    template += "stall_arguments = ['{stall}']\n"
    bench.configure(settings + template)
    bench.cli("materialize", "pim_simulations", status=1)
    assert bench.value("SELECT list(passed ORDER BY schedule) FROM pim_simulations") == [True, True, True, False]
    bench.configure(f"{settings}time_limit_s = 0.5\n")
    (bench.root / "raptor.py").write_text("import time; time.sleep(60)")
    printed = bench.cli("materialize", "pim_compiled", "--verbose", status=1)
    assert ("the compiler went from" in printed.out, "time limit of 0.5 s" in printed.err) == (True, True)
