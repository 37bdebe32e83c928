import re

import pytest
from playwright.sync_api import expect

from hwassets_tests.conftest import Bench
from hwassets_tests.docs.pages import commands, follow, section
from hwassets_tests.reports import report_blocks
from hwassets_tests.server import serving, wait_for, wait_for_runs

ON_THE_COMMAND_LINE = list(commands(section("tutorial.md", "On the command line")))


def test_the_commands_print_what_the_page_shows(tmp_path):
    follow(ON_THE_COMMAND_LINE, tmp_path)
    assert "big_tile 4096x4096x4096" in report_blocks(tmp_path / "lab")["table changed series"]["subject"]
    assert Bench(tmp_path / "lab").value("SELECT count(*) FROM gemm_runs") == 12


@pytest.mark.browser
def test_the_ui_shows_what_the_page_says(tmp_path, page):
    sweep = re.search(r"sweep\(\) \{.*?^\}", "".join(script for script, _ in ON_THE_COMMAND_LINE), re.M | re.S)[0]
    steady, slow = commands(section("tutorial.md", "In the UI"))
    with serving("hwassets", "up", "--lab", "ui-lab", cwd=tmp_path) as url:
        bench = Bench(tmp_path / "ui-lab")

        def drop(step, rows):
            follow([(sweep, ""), step], tmp_path)
            wait_for(lambda: bench.value("SELECT count(*) FROM gemm_runs") == rows)
            wait_for_runs(url)

        drop(steady, 12)
        page.goto(f"{url}/assets/gemm_runs?view=partitions")
        expect(page.get_by_text("my-gpu").first).to_be_visible()
        page.goto(f"{url}/assets/gemm_best")
        expect(page.get_by_text("big_tile").first).to_be_attached()

        drop(slow, 14)
        page.goto(f"{url}/assets/regression_runs?view=checks")
        expect(page.get_by_text("no_run_regressed").first).to_be_visible()
        expect(page.get_by_text("Failed").first).to_be_visible()
        page.goto(f"{url}/assets/regressions")
        expect(page.get_by_text("big_tile 4096x4096x4096").first).to_be_attached()
