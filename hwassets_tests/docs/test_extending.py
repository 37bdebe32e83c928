import re
import shutil

import dagster as dg
import pytest
from playwright.sync_api import expect

from hwassets.defs.instance.opening import open_instance
from hwassets_tests.docs.pages import DOCS, blocks, commands, follow, section
from hwassets_tests.gemm.ck_files import log
from hwassets_tests.support.bench import Bench
from hwassets_tests.support.reports import report_blocks
from hwassets_tests.support.server import materialize_all, serving, wait_for_runs

EXAMPLE = DOCS / "examples/thermal.py"
TRY_IT = list(commands(section("extending.md", "Try the example")))


def test_the_example_works_as_the_page_says(tmp_path):
    shutil.copy(EXAMPLE, tmp_path)
    follow(TRY_IT, tmp_path)
    bench = Bench(tmp_path / "lab")
    assert bench.rows("SELECT round(mean_celsius, 2), peak_celsius FROM thermal_summary") == [(58.67, 71.5)]
    report = report_blocks(bench.root)
    assert "Temperatures" in str(report["index"])
    assert re.search(r"mi300x.*71\.5", str(report["table hottest_readings"]))


def test_the_excerpts_are_the_examples():
    walk = (DOCS / "extending.md").read_text().partition("## Loading")[0]
    excerpts = [code for _, code in blocks(walk, "python")]
    assert len(excerpts) == 7
    assert [code for code in excerpts if code not in EXAMPLE.read_text()] == []


@pytest.mark.browser
def test_the_example_works_through_the_sensor_and_the_ui(tmp_path, page):
    shutil.copy(EXAMPLE, tmp_path)
    follow(TRY_IT[:1], tmp_path)
    bench = Bench(tmp_path / "lab")
    with serving("hwassets", "up", page=page, cwd=tmp_path) as url:
        bench.drop("mi300x/heat.csv", (tmp_path / "heat.csv").read_text() + "3,112\n")
        wait_for_runs(url)

        page.goto(f"{url}/locations/hwassets/asset-groups/thermal")
        for name in ("temperatures_files", "temperatures", "thermal_summary"):
            expect(page.locator("foreignObject").get_by_text(name, exact=True).first).to_be_visible()
        page.goto(f"{url}/assets/temperatures?view=checks")
        expect(page.get_by_text("device mi300x, celsius 112.0").first).to_be_visible()

        materialize_all(page, url, "thermal_summary")
        wait_for_runs(url, 2)
    assert bench.rows("SELECT device, mean_celsius, peak_celsius FROM thermal_summary") == [("mi300x", 72, 112)]


def merged():
    [(_, code)] = blocks(section("extending.md", "Your own Dagster deployment"), "python")
    exec(code, made := {})
    return made["defs"]


def merged_job():
    job = dg.define_asset_job("both", ["report", "hwassets/report"])
    return dg.Definitions.merge(merged(), dg.Definitions(jobs=[job])).resolve_job_def("both")


@pytest.mark.dagster_on_disk
def test_a_deployment_with_its_own_executor_and_report_can_merge_ours(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    bench, definitions = Bench(tmp_path / "lab"), merged()
    dg.Definitions.validate_loadable(definitions)
    bench.drop("gpu/x.log", log(64, 128))
    chosen = [dg.AssetKey("report"), dg.AssetKey(["hwassets", "report"])]
    with open_instance(bench.lab) as instance:
        assert definitions.resolve_job_def("hwassets_ingest").execute_in_process(instance=instance).success
        with dg.execute_job(dg.reconstructable(merged_job), instance) as result:
            assert {event.asset_key for event in result.get_asset_materialization_events()}.issuperset(chosen)
            assert len({event.pid for event in result.all_events if event.is_step_success}) == 2
    assert bench.value("SELECT count(*) FROM gemm_runs") == 2
    assert "gemm_universal" in str(report_blocks(bench.root)["table best_kernels"])
