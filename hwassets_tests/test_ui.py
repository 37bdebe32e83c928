import os

import pytest
from playwright.sync_api import expect

from hwassets_tests.ck_files import log
from hwassets_tests.lab.storage.test_concurrency import start
from hwassets_tests.server import graphql, materialize_all, serving, wait_for, wait_for_runs


@pytest.mark.browser
def test_drop_a_log_see_it_in_dagster_materialize_and_query(bench, page):
    with start(bench, "ingest", bench.drop("by-command/x.log", log(32))) as ingest:
        ingest.communicate()
    with serving("hwassets", "up", "--lab", bench.root) as url:
        bench.drop("brand-new/x.log", log(64, 128))
        wait_for(lambda: ("brand-new",) in bench.rows("SELECT device FROM gemm_best"))
        wait_for_runs(url, 2)

        page.goto(f"{url}/locations/hwassets/asset-groups/cktile")
        for name in ("cktile_logs", "gemm_runs", "gemm_training_set"):
            expect(page.locator("foreignObject").get_by_text(name, exact=True).first).to_be_visible()

        # The command line leaves its plot to the sensor.
        observed = '{ assetOrError(assetKey: {path: ["gemm_runs"]}) { ... on Asset { assetObservations { partition }}}}'
        wait_for(lambda: graphql(url, observed)["assetOrError"]["assetObservations"])
        for device in ("brand-new", "by-command"):
            page.goto(f"{url}/assets/gemm_runs?view=partitions&partition=gemm_universal-fp16-rcr%7C{device}")
            page.get_by_text("Show Markdown").click()
            expect(page.locator("img[alt=plot]")).to_have_js_property("naturalWidth", 750)

        materialize_all(page, url, "gemm_training_set")
        wait_for_runs(url, 3)
        built = "SELECT device, n_rows FROM materializations WHERE asset = 'gemm_training_set' ORDER BY ALL"
        wait_for(lambda: bench.rows(built) == [("brand-new", 2), ("by-command", 1)])

        materialize_all(page, url, "toolchain_configs")
        wait_for(lambda: bench.value("SELECT count(*) FROM toolchain_configs") == 72)
        assert bench.value("SELECT count(DISTINCT dagster_run_id) FROM materializations WHERE device LIKE 'kdp%'") == 1


def test_dagsters_own_dev_command_works_at_the_repository_root(bench, request):
    environment = os.environ | {"HWASSETS_LAB": str(bench.root)}
    bench.ingest()
    with serving("dagster", "dev", cwd=request.config.rootpath, env=environment):
        bench.drop("a/x.log", log(64))
        assert wait_for(lambda: bench.rows("SELECT tile_m FROM gemm_runs")) == [(64,)]
