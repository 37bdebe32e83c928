"""Branches, the gate for a pull request, and what CI systems are given."""

import json
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from hwassets_tests.gemm.ck_files import kernel
from hwassets_tests.regressions.histories import load, steady, table
from hwassets_tests.regressions.nights import night
from hwassets_tests.support.bench import shared_lab


def test_a_branch_neither_clears_mains_failure_nor_becomes_its_best(bench):
    for number in range(10):
        night(bench, number, {1: 2 if number == 9 else 1, 2: 1.5}, noise=0.003)
    bench.ingest()
    bench.cli("ingest", night(bench, 10, {1: 0.5, 2: 1.5}, noise=0.003), "--branch", "pr-7")
    bench.cli("check", status=1)
    bench.cli("check", "--branch", "pr-7")
    best = "SELECT kernel_name, (SELECT count(*) FROM gemm_runs) FROM gemm_best"
    assert bench.rows(best) == [(kernel(2), 22)]
    for sides in (("main", "pr-7"), ("gpu", "branch=pr-7")):
        pairs = json.loads(bench.cli("compare", *sides, "--format", "json").out)
        assert [(round(pair["b_better_by"]), pair["is_beyond_noise"]) for pair in pairs] == [(4, True), (1, False)]
    assert "it has pr-7" in bench.cli("check", "--branch", "pr-8", status=2).err
    bench.cli("relabel", "10.log", "--branch", "refs/heads/master")
    assert bench.rows(best) == [(kernel(1), 22)]


def test_a_lab_with_only_other_branches_is_told_and_a_setting_mends_it(bench):
    path = bench.drop("gpu.csv", table(steady(8, 3), branch="develop"))
    assert "only of the branches develop. If one is your main" in bench.cli("ingest", path).err
    assert "regressions.main_branches" in bench.cli("check").out
    assert json.loads(bench.cli("sql", "latest_benchmarks", "--format", "json").out) == []
    bench.configure("regressions.main_branches = ['develop']")
    assert "3 series judged" in bench.cli("check").out
    assert bench.rows("FROM other_branches") == []


def test_a_branchs_impossible_result_fails_main_only_once_it_is_merged(bench):
    bench.configure("devices.gpu.peak_tflops.fp16 = 1000")
    bench.cli("ingest", night(bench, 0, {1: 0.001}), "--branch", "pr-7")
    bench.cli("materialize", "gemm_training_set")
    bench.cli("report")
    assert not list(bench.root.glob("exports/**/*.parquet"))
    bench.cli("check")
    bench.configure("devices.gpu.peak_tflops.fp16 = 1000\nregressions.main_branches = ['pr-7']")
    assert "results_are_below_peak" in bench.cli("check", status=1).out


@shared_lab
def main(bench):
    """On main, b0 has just become 30% slower."""
    values = steady(15, 30)
    values[-1, 0] *= 1.3
    load(bench, values)


def test_files_are_judged_against_main_and_fail_only_for_what_they_make_worse(main, tmp_path):
    values, head = steady(1, 30, seed=1), main.lab.state().head
    values[0, 0] *= 1.3
    path, against = tmp_path / "pr.csv", ("--against", "main", "--origin", "synthetic")
    path.write_text(table(values, 3))  # measured before main's latest runs, and under the name of one
    assert "30 series judged" in main.cli("check", path, *against).out
    values[0, 1] *= 1.2
    path.write_text(table(values, 3))
    verdict = json.loads(main.cli("check", path, *against, "--format", "json", status=1).out)
    [[series]] = [finding["series"] for finding in verdict["findings"]]
    assert (series["subject"], series["worse_by"]) == ("b1", pytest.approx(0.2, abs=0.02))
    assert "Nothing was judged" in main.cli("check", path).out
    assert main.lab.state().head == head
    load(main, values, 3, branch="pr")
    assert "b1 2" in main.cli("check", "--branch", "pr", status=1).out


def test_a_file_that_cannot_be_judged_is_no_pass(main, tmp_path):
    (path := tmp_path / "pr.csv").write_text("benchmark,value,unit\nb0,1,s\n")
    assert "give --device" in main.cli("check", path, status=2).err
    assert "no device 'gpx'" in main.cli("check", path, "--device", "gpx", status=2).err
    assert "takes a main branch" in main.cli("check", path, "--device", "gpu", "--against", "pr", status=2).err
    path.write_text("nothing of use\n")
    assert "pr.csv is refused" in main.cli("check", path, "--device", "gpu", status=2).err


def test_names_stay_text_in_markdown_and_junit(bench):
    name, values = "<b>a|b</b> *c* _d_ [e](f) `g` @h #1 &amp; \\", steady(16, 2)
    values[12:, 0] *= 1.5
    bench.ingest(bench.drop("gpu.csv", table(values).replace(",b0,", f",{name},")))
    for command, status in ((["check"], 1), (["changes"], 0), (["compare", "c0", "c15"], 0)):
        text = bench.cli(*command, "--format", "markdown", status=status).out
        inline = [token for token in MarkdownIt("commonmark").enable("table").parse(text) if token.type == "inline"]
        texts = [child.content for token in inline for child in token.children if child.type == "text"]
        assert any(name in one.replace("\u2060", "") for one in texts), text
        assert "@h" not in text
    suite = ElementTree.fromstring(bench.cli("check", "--format", "junit", status=1).out).find("testsuite")
    [failure] = suite.findall("testcase[@name='no_change_is_open']/failure")
    assert name in failure.get("message")
    assert int(suite.get("tests")) == len(suite.findall("testcase"))
    assert int(suite.get("skipped")) == len(suite.findall("*/skipped")) > 0
