import json

import pytest

from hwassets_tests.lab.moving import assert_moves_whole
from hwassets_tests.support.reports import report_blocks


def test_the_demo_is_synthetic_all_the_way_down_and_keeps_out_of_real_labs(bench):
    bench.lab.paths.settings.unlink()
    bench.cli("init")
    printed = bench.cli("demo").out.partition("\nThe report is at")[0].splitlines()
    assert "synthetic" in printed[0]
    assert len(printed) < 120
    with_origin = bench.rows(
        "SELECT table_name FROM duckdb_columns() WHERE column_name = 'origin' AND schema_name = 'main'"
    )
    real = {name for (name,) in with_origin if bench.rows(f"FROM {name} WHERE origin <> 'synthetic'")}
    across = {"measurements", "series_verdicts", "regression_runs"}
    assert {name for name in real - across if not name.startswith("spmv_")} == {"power_samples"}
    assert bench.rows("SELECT DISTINCT domain FROM measurements WHERE origin <> 'synthetic'") == [("spmv",)]
    assert bench.rows("SELECT DISTINCT device, origin FROM spmv_records ORDER BY 1") == [
        ("NVIDIA H200", "imported"),
        ("cpu", "measured"),
    ]
    assert "Out of date" not in bench.cli("status").out
    assert bench.value("SELECT count(*) FROM onnx_parity WHERE variant = 'ONNX_MATH_FP32' AND worst_mae < 1e-5") == 4
    lacking = "SELECT outside_operators FROM toolchain_fit WHERE model = 'standard' AND platform = {}"
    assert [op in bench.value(lacking.format(n)).split(", ") for n in (520, 730) for op in ("MatMul", "Where")] == [
        True,
        True,
        False,
        True,
    ]
    assert bench.rows(
        "SELECT target, latency_ms > 0, verdict, snr_db > 20 FROM model_targets "
        "WHERE model = 'vgg8' AND target NOT SIMILAR TO 'kdp[67].*' ORDER BY 1"
    ) == [
        *(("arch-a", True, "safe", None), ("arch-b", True, "safe", None), ("cpu", True, None, None)),
        *(("kdp520", None, "partly", True), ("kdp530", None, "fits", True), ("kdp540", None, "unknown", True)),
    ]
    for name, count in (
        ("where_to_run", 45),
        ("kneron_fit", 30),
        ("pim_speeds", 2),
        ("best_spmv", 5),
        ("fastest_variants", 4),
    ):
        assert len(bench.sql(name)) in (count, count + (name == "best_spmv"))  # one more where this host has a meter
    source = bench.value("SELECT materialization_id FROM pim_estimates LIMIT 1")
    behind = json.loads(bench.cli("sql", "behind", "-p", f"id={source}", "--format", "json").out)
    assert [(row["what"].split()[0], bool(row["settings"]), bool(row["libraries"])) for row in behind] == [
        *(("pim_estimates", True, False), ("pim_compiled", True, True), ("inbox/vgg8.onnx", False, True))
    ]
    assert len(report_blocks(bench.root)["plots"]) > 12
    verdict = json.loads(bench.cli("check", "--format", "json", status=1).out)
    assert [check["name"] for check in verdict["checks"] if check["status"] == "error"] == [
        *("no_change_is_open", "no_run_regressed")
    ]
    bisected, finding = verdict["findings"]
    assert bisected["bisection"]["verdict"].endswith('("Use larger tiles")')
    assert '("Use larger tiles")' in " ".join(" ".join(printed[-3:]).split())
    assert (finding["text"].startswith("3 kernels 12% slower"), finding["first_run"]) == (True, "night-10")
    assert bench.value("SELECT min(memory_bandwidth_gb_s) FROM devices WHERE arch LIKE 'gfx%'") == 5300
    for kind in ("roofline --device=demo-gfx950 --config=gemm_universal-fp8-rcr", "scaling -p model=linear"):
        bench.cli("plot", *kind.split(), "-o", picture := bench.root.with_name("picture.pdf"))
        assert picture.read_bytes().startswith(b"%PDF")
    assert [name for (name,) in bench.rows("SHOW TABLES") if len(bench.rows(f"FROM {name} LIMIT 1")) > 1] == []
    assert_moves_whole(bench)
    (bench.root / ".demo").unlink()
    assert "holds other data" in bench.cli("demo", status=2).err


@pytest.mark.parametrize("name", ["hwassets.toml", "sql/marts/mine.sql", "samples.npz"])
def test_the_demo_leaves_a_lab_that_holds_only_settings_or_sql_untouched(bench, name):
    bench.lab.paths.settings.unlink()
    (bench.root / name).write_text("[models]\nthreads = 2\n")
    before = sorted(bench.root.rglob("*"))
    assert name in bench.cli("demo", status=2).err
    assert (sorted(bench.root.rglob("*")), (bench.root / name).read_text()) == (before, "[models]\nthreads = 2\n")
