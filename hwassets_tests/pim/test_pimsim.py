"""pimsim-nn has no licence, so it cannot be shipped. Set PIMSIM_NN to its ChipTest to test with the real one too."""

import os
import sys

import pytest

from hwassets_tests.pim.networks import Graph
from hwassets_tests.pim.programs import READER, WRITER, ld, recv, send, sldi, st, sync, wait, write

# One core's load of 64 bytes on arch-a: 1 + 2.5 cycles, 15 ns to memory, 80 to read and 30 to write; 2 mW and a flit.
STAND_IN = """
import json, os, sys
passes = (os.path.getsize(sys.argv[1] + "/core_0.pim") - 12) // 40
assert json.load(open(sys.argv[2]))["sim_config"]["sim_mode"] == 1
{before}
latency = 128.5 + (passes - 1) * {period}
print("Loading Inst and Config\\n|* Simulation Report *|\\n  - simulation mode: 1\\n  - average power: 2 mW")
print(f"  - latency: {{latency / 1e6}} ms\\n  - average energy: {{2 * latency + 46 * passes}} pJ")
"""
FIGURES = "SELECT latency_ns, estimated_latency_ns, round(steady_period_ns, 1), agrees, reason FROM pimsim_runs"


def test_the_simulators_figures_stand_beside_the_estimate_and_are_checked(bench):
    def materialized(period=128.5, before="", status=0):
        (bench.root / "sim.py").write_text(STAND_IN.format(period=period, before=before))
        return bench.cli("materialize", "pimsim_runs", status=status)

    write(bench.root / "inbox/arch-a/load", ld(0))
    bench.cli("materialize", "group:pim")
    assert bench.rows(FIGURES) == []
    bench.configure(f"pim.pimsim = ['{sys.executable}', './sim.py']")
    assert "pim_estimates_match_pimsim" not in materialized().err
    assert bench.rows(FIGURES) == [(pytest.approx(128.5), 128.5, 128.5, True, None)]
    assert "pim_estimates_match_pimsim failed" in materialized(period=133, status=1).err
    assert bench.value("SELECT largest_difference FROM pimsim_runs") == pytest.approx(1 - 128.5 / 133)
    assert bench.value("SELECT reason FROM pimsim_runs") == "the estimate is off in steady_period_ns"
    assert bench.value("SELECT pimsim_agrees FROM pim_latest") is False
    materialized(before="assert passes == 1, 'out of memory'")
    [(_, _, period, agrees, reason)] = bench.rows(FIGURES)
    assert (period, agrees, "its period is unchecked" in reason) == (None, True, True)
    stuck = materialized(
        before="sys.exit('Simulation error: Latency simulation did not complete within 1 ms')", status=1
    )
    assert "it is stuck at ten times the estimate" in stuck.err
    assert "printed no latency" in materialized(before="sys.exit()", status=1).err
    bench.configure("")
    assert ("failed" in materialized().err, bench.rows(FIGURES)) == (False, [])


@pytest.mark.skipif(not os.environ.get("PIMSIM_NN"), reason="PIMSIM_NN does not name a build of pimsim-nn")
def test_pimsim_nn_bears_out_the_estimates(bench):
    graph = Graph((1, 6, 14, 14))
    x = graph.shuffle(graph("Clip", graph.conv("x", 6, 48, group=3), 0.0, 6.0), 3, 48, 14, 14)
    bench.drop("net.onnx", graph.model(graph("Softmax", graph.conv(x, 48, 48, group=48))).SerializeToString())
    work = st(4096, 640)
    write(bench.root / "inbox/readers", work + WRITER, READER, READER)
    write(bench.root / "inbox/mesh", send(2, 6400) + work + sync(1, 0), wait(0) + ld(0, 640), recv(0, 6400))
    write(bench.root / "inbox/quirk", ld(0) + sldi(0, 0))  # pimsim-nn never sees it finish
    bench.configure(f"pim = {{ pimsim = ['{os.environ['PIMSIM_NN']}'], architectures = ['arch-a'] }}")
    bench.cli("materialize", "pimsim_runs")
    assert bench.rows("SELECT config, agrees, reason[:11] FROM pimsim_runs ORDER BY agrees, config") == [
        ("quirk", False, "it is stuck"),
        *((name, True, None) for name in ("mesh", "net", "readers")),
    ]
