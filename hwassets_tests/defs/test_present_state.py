"""Dagster, SQL and the report never show as passed or current what is not."""

import json

import dagster as dg

from hwassets.definitions import build_definitions
from hwassets.defs.instance.opening import open_instance
from hwassets.models.assets.known_models import onnx_models
from hwassets_tests.gemm.ck_files import log, rocminfo
from hwassets_tests.models.factories import TROUBLE
from hwassets_tests.models.onnx_files import dense, one_layer
from hwassets_tests.support.dagster_runs import check_statuses, click, latest
from hwassets_tests.support.reports import report_blocks


def test_a_build_in_the_ui_brings_the_marts_and_checks_up_to_date(bench):
    (bench.root / "trouble.py").write_text(TROUBLE.replace("(2, 3, 4, 9)", "(2, 4)"))
    bench.configure('models = { devices = ["cpu"], factories.t.factory = "trouble.py:build" }')
    bench.cli("ingest")
    assert check_statuses(bench).get("float32_matches_pytorch") is None
    assert "1 other check found nothing wrong" in bench.cli("check").out
    assert click(bench, ["onnx_export"], "t").success
    assert click(bench, ["onnx_validation"], "t|cpu").success
    assert check_statuses(bench).get("float32_matches_pytorch") == "FAILED"
    with open_instance(bench.lab) as instance:
        assert latest(instance, "onnx_parity").metadata["dagster/row_count"].value == 4


def test_any_run_and_the_sensor_catch_up_with_a_change_that_was_published_outside_dagster(bench):
    bench.drop("a/x.log", log(64))
    bench.drop("a/rocminfo.txt", rocminfo())
    bench.cli("ingest")
    for assets, peak, status in (
        (["sources"], 1, "FAILED"),
        (["spmv_best"], 900, "SUCCEEDED"),
        (["report"], 2, "FAILED"),
    ):
        bench.configure(f"devices.a.peak_tflops.fp16 = {peak}")
        assert click(bench, assets, None).success
        assert check_statuses(bench).get("results_are_below_peak") == status
    definitions = build_definitions(bench.root)
    with open_instance(bench.lab) as instance:
        context = dg.build_sensor_context(instance=instance, definitions=definitions)
        assert isinstance(definitions.resolve_sensor_def("inbox")(context), dg.SkipReason)
        bench.configure("")
        bench.cli("check")
        assert isinstance(definitions.resolve_sensor_def("inbox")(context), dg.RunRequest)


def test_a_result_of_a_replaced_model_says_so_everywhere_and_is_not_dated_anew(bench):
    def remarks():
        return [row["out_of_date"] for row in json.loads(bench.cli("sql", "pim_speeds", "--format", "json").out)]

    def report():
        bench.cli("report")
        blocks = report_blocks(bench.root)
        remarks = [blocks[f"table {name}"].get("out_of_date", []) for name in ("where_to_run", "pim_speeds")]
        return [
            remark for own in (*remarks, [plot["outOfDate"] for plot in blocks["plots"]]) for remark in own if remark
        ]

    bench.configure('pim.architectures = ["arch-a"]')
    bench.drop("net.onnx", one_layer(4))
    bench.cli("materialize", "pim_estimates")
    assert (remarks(), report()) == ([None], [])

    bench.cli("ingest", bench.drop("net.onnx", one_layer(6)))
    result = click(bench, ["pim_estimates"], "net|arch-a")
    assert "pim_compiled [arch-a / net] is out of date" in result.failure_data_for_node("pim_estimates").error.message
    assert remarks() == ["inbox/net.onnx has changed since"]
    assert bench.value("SELECT bool_and(out_of_date IS NOT NULL) FROM measurements WHERE domain = 'pim'")
    assert "inbox/net.onnx has changed since" in report()
    assert "pim_estimates [arch-a / net]: pim_compiled" in bench.cli("status").out
    assert check_statuses(bench).get("results_are_current") == "FAILED"

    bench.ingest(bench.drop("net.onnx", one_layer(4)))  # changed back
    assert remarks() == [None]
    assert bench.value("SELECT latency_ms FROM model_targets WHERE target = 'arch-a'") > 0

    bench.configure('pim = { architectures = ["arch-a"], stages = 2 }')
    assert click(bench, ["pim_estimates"], "net|arch-a").success
    with open_instance(bench.lab) as instance:
        assert "stages changed" in latest(instance, "pim_estimates").metadata["out of date"].value
    assert ["the setting stages changed" in remark for remark in report()] == [True] * 3  # two tables and a plot


def test_a_model_that_is_overwritten_with_another_known_one_is_that_one(bench):
    bench.drop("net.onnx", dense().SerializeToString())
    bench.drop("next.onnx", dense((4, 300)).SerializeToString())
    bench.ingest()
    bench.ingest(bench.drop("net.onnx", dense((4, 300)).SerializeToString()))
    models = onnx_models(bench.lab)
    assert models["net"].owner is models["next"].owner
    assert bench.rows("SELECT path FROM sources WHERE replaced_by IS NOT NULL") == [("inbox/net.onnx",)]
