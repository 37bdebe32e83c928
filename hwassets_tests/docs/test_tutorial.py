import re

import pytest
from playwright.sync_api import expect

from hwassets_tests.docs.pages import commands, follow, section
from hwassets_tests.support.bench import Bench
from hwassets_tests.support.reports import report_blocks
from hwassets_tests.support.server import pause_after_a_run, serving, statuses_of, wait_for, wait_for_runs

ON_THE_COMMAND_LINE = list(commands(section("tutorial.md", "On the command line")))


def test_the_commands_print_what_the_page_shows(tmp_path):
    follow(ON_THE_COMMAND_LINE, tmp_path)
    assert "big_tile 4096x4096x4096" in str(report_blocks(tmp_path / "lab")["table changed series"]["subject"])
    assert Bench(tmp_path / "lab").value("SELECT count(*) FROM gemm_runs") == 12


@pytest.mark.browser
def test_a_schedule_finds_the_regression_and_a_sensor_its_commit(tmp_path, page):
    before, after = map(
        list, map(commands, section("tutorial.md", "Let the lab run the benchmark").split("hwassets up"))
    )
    follow(before, tmp_path)
    with serving("hwassets", "up", "--lab", "suite-lab", page=page, cwd=tmp_path) as url:
        pause_after_a_run(url, "scheduled_suite_lookup")
        page.goto(f"{url}/automation")
        for name in ("scheduled_suite_lookup", "bisect"):
            expect(page.get_by_text(name, exact=True).first).to_be_visible()
        page.goto("about:blank")  # an open page polls, and takes a core from the benchmark
        bench = Bench(tmp_path / "suite-lab")
        wait_for(lambda: bench.rows("FROM bisections WHERE cause = 'code'"), 400)
        settings = bench.lab.paths.settings
        settings.write_text(re.sub("(?m)^schedule = .*", "", settings.read_text()))
        wait_for(lambda: "Click Reload definitions" in "".join(url.printed))
        wait_for(lambda: statuses_of(url, "bisect") == {"SUCCESS"})
        assert statuses_of(url, "scheduled_suite_lookup") == {"FAILURE"}
    follow([(re.search(r"^commit\(\).*", before[0][0], re.M)[0], ""), *after], tmp_path)


@pytest.mark.browser
def test_the_ui_shows_what_the_page_says(tmp_path, page):
    sweep = re.search(r"sweep\(\) \{.*?^\}", "".join(script for script, _ in ON_THE_COMMAND_LINE), re.M | re.S)[0]
    steady, slow = commands(section("tutorial.md", "In the UI"))
    with serving("hwassets", "up", "--lab", "ui-lab", page=page, cwd=tmp_path) as url:
        bench = Bench(tmp_path / "ui-lab")

        def drop(step, rows):
            follow([(sweep, ""), step], tmp_path)
            wait_for(lambda: bench.value("SELECT count(*) FROM gemm_runs") == rows)
            wait_for_runs(url)

        drop(steady, 12)
        page.goto(f"{url}/assets/gemm_runs?view=partitions")
        page.get_by_text("my-gpu").first.click()
        page.get_by_text("Show Markdown").click()
        expect(page.locator("img[alt=plot]")).to_have_js_property("naturalWidth", 750)
        page.goto(f"{url}/assets/gemm_best")
        expect(page.get_by_text("big_tile").first).to_be_attached()

        drop(slow, 14)
        page.goto(f"{url}/assets/regression_runs?view=checks")
        expect(page.get_by_text("no_run_regressed").first).to_be_visible()
        expect(page.get_by_text("Failed").first).to_be_visible()
        named = re.compile("1 kernel 40% slower on my-gpu, in inbox/my-gpu/slow.csv.*Accept it")
        expect(page.get_by_role("listitem").filter(has_text=named)).to_be_visible()
        expect(page.get_by_text("Measure again").first).to_be_visible()
        page.goto(f"{url}/assets/regressions")
        expect(page.get_by_text("big_tile 4096x4096x4096").first).to_be_attached()

        follow(commands(section("tutorial.md", "Jobs")), tmp_path)
        wait_for(lambda: bench.rows("FROM onnx_models"))
        wait_for_runs(url)
        page.goto(f"{url}/locations/hwassets/jobs/model_to_every_target/playground")
        tiny = page.get_by_role("menuitem", name="tiny")

        def open_partitions():  # a click that comes while the launchpad is still loading can be lost
            if not tiny.is_visible():
                page.get_by_placeholder("Partition").click()
            return tiny.is_visible()

        wait_for(open_partitions)
        tiny.click()
        expect(page.get_by_text("partition: tiny").first).to_be_visible()
        page.get_by_role("button", name="Launch Run").click()
        timed = "SELECT DISTINCT target FROM model_targets WHERE latency_ms > 0 ORDER BY 1"
        wait_for(lambda: bench.rows(timed) == [("arch-a",), ("arch-b",), ("cpu",)], 300)
        wait_for_runs(url)

        # No dialog warns of the inputs that this lab has nothing for.
        page.goto(f"{url}/assets/model_targets")
        page.get_by_role("button", name="Materialize").first.click()
        expect(page.get_by_text("Launched run").first).to_be_visible()


def test_the_readmes_first_example_prints_what_it_shows(tmp_path):
    follow(commands(section("../README.md", "Your first benchmark")), tmp_path)
    assert report_blocks(tmp_path / "lab")["table changes"]["worse_by"] == [pytest.approx(0.4, abs=0.01)]
