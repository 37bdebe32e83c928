import gzip
import json
import re

import pytest

from hwassets.base.errors import Refusal
from hwassets.pim.formats.artifacts import load_artifact
from hwassets_tests.pim.programs import READER, WRITER, files, record, send, st, sync, wait, write
from hwassets_tests.support.archives import tar
from hwassets_tests.support.samples import SAMPLES

JSON_WRITER = [
    {"op": "sldi", "imm": 1024.0},
    {"op": "st", "rs1": 2, "size": 64, "offset": {"offset_select": 0}},
    *({"op": "sync", "core": core} for core in (1, 2)),
    {"op": "wait", "event_register": 1, "wait_value": 2},
]
REPORT = {
    "diagnostic_only": True,
    "status": "estimated",
    "recurrence_lower_ns": 99.5,
    "recurrence_upper_ns": 100.5,
    "critical_cycle_delay_ns": 200,
    "critical_cycle_distance": 2,
    "native_host_buffer_bytes": 8192,
    "boundary_read_bytes": 128,
    "boundary_read_requests": 2,
    "boundary_write_bytes": 64,
    "boundary_write_requests": 1,
    "event_registers": [
        {"core": 0, "register": 1, "expected": 2, "sources": [{"core": 1, "count": 1}, {"core": 2, "count": 1}]},
        *({"core": core, "register": 0, "expected": 1, "sources": [{"core": 0, "count": 1}]} for core in (1, 2)),
    ],
}


def test_every_form_gives_the_same_counts(bench):
    write(bench.root / "inbox/arch-a/folder/pim", WRITER, READER, READER)
    bench.drop(
        "arch-a/packed.tar.gz", tar({f"pim/{name}": data for name, data in files(WRITER, READER, READER).items()})
    )
    (write(bench.root / "inbox/arch-a/mixed", WRITER, READER, READER) / "core_0.pim").unlink()
    bench.drop("arch-a/mixed/core_0.json", json.dumps(JSON_WRITER).encode("utf-16"))
    reader = [{"op": "wait", "wait_value": 1}, {"op": "sldi", "rd": 1, "imm": 1024}, {"op": "ld", "rs1": 1, "size": 64}]
    reader += [{"op": "sync", "event_register": 1}, {"op": "mvmul", "mbiw": 8, "group": 7}]
    single = {
        "config": {"core_cnt": 3, "xbar_size": [128, 128]},
        "core0": JSON_WRITER,
        "core1": reader,
        "core2": reader,
    }
    bench.drop("arch-a/lenet/SimulationInfo.gz", gzip.compress(json.dumps(single).encode()))
    bench.ingest()
    assert bench.rows(
        "SELECT config, any_value(verdict), any_value(shared_publications), sum(ld_bytes), sum(st_bytes) "
        "FROM pim_artifacts JOIN pim_cores USING (device, config) WHERE device = 'arch-a' GROUP BY 1 ORDER BY 1"
    ) == [(name, "safe", 1, 128, 64) for name in ("folder", "lenet", "mixed", "packed")]
    assert bench.value("SELECT sum(n_instructions) FROM pim_opcodes WHERE opcode = 'sync'") == 16
    assert load_artifact(bench.root / "inbox/arch-a/lenet/SimulationInfo.gz").groups == [[], [7], [7]]


@pytest.mark.parametrize(
    ("changed", "cause"),
    [
        ({"core_0.pim": b"PIMA" + bytes(8)}, "core_0.pim: it does not start with a whole PIMB header"),
        ({"core_0.pim": b"PIMB\2" + bytes(7)}, "core_0.pim: its PIMB version is 2"),
        ({"core_0.pim": files(st(0))["core_0.pim"][:-7]}, "core_0.pim, pc 1: its header promises 2"),
        ({"core_0.pim": files(st(0))["core_0.pim"] + b"x"}, "it has 2 and 1 bytes"),
        (files(st(0) + record(33)), "core_0.pim, pc 2: its opcode, 33, is unknown"),
        (files(record(1, 32)), "pc 0: it names register 32"),
        (files(record(10, a=40)), "pc 0: it names register 40"),
        (files(send(1)), "pc 0: it names core 1, and there are 1"),
        (files(wait(0) + sync(0, -1)), "pc 1: it names counter -1"),
        (files(record(9, a=8)), "pc 0: it names array group 0"),
        ({"core_0.json": b'[{"op": "nop"}, {"op": "sldi", "imm": 1.5}]'}, "core_0.json, pc 1: 1.5 does not fit"),
        ({"core_0.json": b'[{"op": "nop"}, {"op": "ld", "size": "x"}]'}, "core_0.json, pc 1: it is not a JSON list"),
        ({"core_0.json": b"[]", "core_x.json": b"[]"}, "core_x.json is not core_N"),
        ({}, "core_0.pim is missing"),
    ],
    ids=lambda value: value[-20:] if isinstance(value, str) else "",
)
def test_a_malformed_artifact_is_refused_at_its_file_and_pc(tmp_path, changed, cause):
    for name, data in ({"config.json": files(b"")["config.json"]} | changed).items():
        (tmp_path / name).write_bytes(data)
    with pytest.raises(Refusal, match=re.escape(cause)):
        load_artifact(tmp_path)


def test_a_periodic_report_is_checked_against_itself_and_its_artifact(bench):
    changes = {
        "right": {},
        "status": {"status": "failed"},
        "bounds": {"recurrence_upper_ns": 101},
        "ratio": {"critical_cycle_distance": 1},
        "boundary_read_bytes": {"boundary_read_bytes": 64},
        "boundary_write_requests": {"native_host_buffer_bytes": 4096},
        "event_registers": {"event_registers": REPORT["event_registers"][:2]},
    }
    for name, change in changes.items():
        write(bench.root / "inbox" / name / "pim", WRITER, READER, READER)
        bench.drop(f"{name}/reports/pipeline_periodic.json", json.dumps(REPORT | change))
    bench.drop("alone/pipeline_periodic.json", json.dumps(REPORT))
    assert len(bench.ingest()) == 8
    found = "SELECT config, agrees, period_ns, contains(disagreement, config) FROM pim_periodic_reports"
    assert set(bench.rows(found)) == {("right", True, 100.5, None), ("alone", None, 100.5, None)} | {
        (name, False, None, True) for name in changes if name != "right"
    }


def report(mode, *entries, progress="Info: /OSCI/SystemC: Simulation stopped by user."):
    lines = [
        "inst file: out/net/pim",
        f"simulation mode: {mode}",
        "simulation time: 5 ms",
        *entries,
        "average power: 2 mW",
    ]
    return f"Loading Inst and Config --- \n{progress}\n|*** Simulation Report ***|\n" + "".join(
        f"  - {x}\n" for x in lines
    )


def test_a_simulator_run_that_deadlocked_or_was_cut_gives_no_figures(bench):
    one_pass = ("latency: 1.4e-05 ms", "average energy: 226 pJ")
    runs = [
        report(1, *one_pass, "finish time: 0 ms"),
        report(1, *one_pass, "finish time: 0 ms", progress=""),
        report(0, "output count: 2.13e+03 samples", f"average latency: {5 / 2127} ms", "average energy: 9 pJ/it"),
        report(0, "output count: 2 samples", "average latency: 2.5 ms", "average energy: 9 pJ/it"),
        "Simulation error: Latency simulation did not complete within 0.1 ms; unfinished cores: core 0\n",
        report(1, *one_pass)[:-3],
    ]
    bench.drop("arch-a/runs.log", "".join(runs))
    assert len(bench.ingest()[0].problems) == 1
    assert bench.rows(
        "SELECT status, round(latency_ns), n_samples, energy_pj FROM pim_reports ORDER BY source_line"
    ) == [
        *(("ok", 14, None, 226), ("deadlock", None, None, None), ("ok", None, 2127, 9)),
        *[("deadlock", None, None, None)] * 2,
    ]
    assert bench.rows("SELECT config, origin FROM pim_reports LIMIT 1") == [("net", "estimated")]


def test_a_throughput_report_of_few_samples_says_that_it_includes_the_filling(bench):
    runs = [
        report(0, f"output count: {count} samples", f"average latency: {5 / count} ms", "average energy: 9 pJ/it")
        for count in (11, 500)
    ]
    bench.drop("arch-a/runs.log", "".join(runs))
    bench.ingest()
    [few, many] = bench.value("SELECT list(caveat ORDER BY n_samples) FROM pim_reports")
    assert ("11 samples includes the filling of the pipeline" in few, many) == (True, None)


@pytest.mark.samples
def test_real_streams_and_reports_give_their_stated_values(bench):
    folder = SAMPLES / "pim"
    bench.ingest(folder / "pimcomp", folder / "upstream", *folder.glob("tiny/send_*/*.log"))
    stated = {name.split("/")[1]: values for name, values in json.loads((folder / "expected.json").read_text()).items()}
    artifacts = bench.rows(
        "SELECT config, source_id, n_instructions, deadlock_free FROM pim_artifacts WHERE n_cores > 2"
    )
    assert len(artifacts) == 9
    for name, key, count, deadlock_free in artifacts:
        expected = stated["lenet_element" if name == "mapped" else name]
        opcodes = dict(
            bench.rows(f"SELECT opcode, sum(n_instructions) FROM pim_opcodes WHERE source_id = '{key}' GROUP BY 1")
        )
        assert (count, opcodes, deadlock_free) == (expected["instructions"], expected["opcodes"], True)
    assert bench.rows(
        "SELECT DISTINCT sum(ld_bytes), sum(st_bytes), sum(send_bytes) "
        "FROM pim_cores WHERE config = 'vgg8s_batch' GROUP BY source_id"
    ) == [(138592, 88074, 2560)]
    assert bench.value("SELECT list(n_samples ORDER BY n_samples) FROM pim_reports WHERE n_samples > 0") == [
        9,
        12,
        2129,
        2129,
    ]
    assert bench.value("SELECT count(*) FROM pim_reports WHERE status = 'deadlock'") == 5


def test_reports_of_different_networks_are_different_series(bench):
    text = report(1, "latency: 1.4e-05 ms", "average energy: 226 pJ")
    for log, artifact in (("1", "out/lenet/pimsim_nn"), ("2", "out/vgg/pimsim_nn/"), ("bert.latency", "../pimsim_nn")):
        bench.drop(f"arch-a/{log}.log", text.replace("out/net/pim", artifact))
    bench.ingest()
    assert bench.rows("SELECT DISTINCT config FROM measurements ORDER BY 1") == [("bert",), ("lenet",), ("vgg",)]
