import json

import dagster as dg
import pytest

from hwassets.definitions import build_definitions
from hwassets.defs.instance.opening import open_instance
from hwassets_tests.docs.pages import DOCS, blocks
from hwassets_tests.gemm.ck_files import kernel, log
from hwassets_tests.support.bench import shared_lab


@shared_lab
def lab(bench):
    bench.drop("gpu/x.log", log(64, 128))
    bench.ingest()


def write(bench, name, text, kind="checks"):
    (bench.root / "sql" / kind / f"{name}.sql").write_text(text)


def test_the_header_sets_the_severity_and_what_there_is_to_judge(lab):
    write(lab, "passes", "FROM gemm_runs WHERE tile_m > 128")
    write(lab, "idle", "-- judges: FROM spmv_records\nFROM spmv_records WHERE time_s < 0")
    write(lab, "warns", "-- severity: warning\nSELECT tile_m FROM gemm_runs WHERE tile_m > 64")
    printed = lab.cli("check").out
    assert "warning: warns: tile_m 128" in printed
    statuses = {one["name"]: one["status"] for one in json.loads(lab.cli("check", "--format", "json").out)["checks"]}
    assert [statuses[name] for name in ("passes", "idle", "warns")] == ["passed", "nothing to judge", "warning"]
    write(lab, "fails", "SELECT tile_m FROM gemm_runs ORDER BY ALL;")
    assert "error: fails: tile_m 64 (and 1 more)" in lab.cli("check", status=1).out


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("typo", "FROM gemm_rnus", "gemm_rnus"),
        ("writes", "DELETE FROM gemm_runs", "SELECT"),
        ("empty", "-- To do.", "SELECT"),
        ("mild", "-- severity: mild\nFROM gemm_runs LIMIT 0", "write error or warning"),
        ("judge", "-- judges: FROM nowhere\nFROM gemm_runs LIMIT 0", "nowhere"),
        ("files_are_read", "FROM gemm_runs LIMIT 0", "is taken"),
        ("my check", "FROM gemm_runs LIMIT 0", "rename the file"),
    ],
)
def test_a_check_that_cannot_run_fails_and_names_its_file(lab, name, text, cause):
    write(lab, name, text)
    printed = " ".join(lab.cli("check", status=1).out.split())  # a long path is wrapped
    assert (f"{name}.sql" in printed, cause in printed) == (True, True), printed
    assert lab.value("SELECT count(*) FROM gemm_runs") == 2


def test_dagster_shows_it_on_its_table_or_mart_after_an_ingest(lab):
    write(lab, "tiles", "SELECT DISTINCT tile_m FROM gemm_runs", "marts")
    write(lab, "on_table", "FROM gemm_runs WHERE tile_m = 256")
    write(lab, "on_mart", "FROM tiles WHERE tile_m < 64")
    write(lab, "on_named", "-- asset: gemm_best\nFROM gemm_runs WHERE tile_m = 256")
    lab.drop("gpu/y.log", log(256))
    assert "on_table" in lab.cli("ingest").err
    keys = {key.name: key for key in build_definitions(lab.root).resolve_asset_graph().asset_check_keys}
    with open_instance(lab.lab) as instance:
        shown = {
            name: (keys[name].asset_key, instance.get_latest_asset_check_evaluation_record(keys[name]).status.value)
            for name in ("on_table", "on_mart", "on_named")
        }
    assert shown == {
        "on_table": (dg.AssetKey("gemm_runs"), "FAILED"),
        "on_mart": (dg.AssetKey("tiles"), "SUCCEEDED"),
        "on_named": (dg.AssetKey("gemm_best"), "FAILED"),
    }


def test_the_manuals_example_works(lab):
    [_, (_, check)] = blocks((DOCS / "sql.md").read_text(), "sql")
    write(lab, "fp16_is_fast", check)
    lab.drop("gpu/slow.csv", f"kernel,M,N,K,latency_ms,tflops,non_zero\n{kernel()},4096,4096,4096,0.4,343.6,1\n")
    lab.ingest()
    assert "4096x4096x4096 reaches only 343.6 TFLOPS on gpu\n  Sweep more" in lab.cli("check").out
