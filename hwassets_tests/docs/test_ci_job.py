"""The GitHub Actions job of docs/regressions.md."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from hwassets_tests.docs.pages import blocks, section
from hwassets_tests.regressions.histories import steady, table

[(_, TEXT)] = blocks(section("regressions.md", "Branches and pull requests"), "yaml")
WORKFLOW = yaml.load(TEXT, yaml.BaseLoader)


def test_only_a_push_starts_it_and_the_benchmarks_get_no_token():
    job = WORKFLOW["jobs"]["benchmarks"]
    assert list(WORKFLOW["on"]) == ["push"]
    assert ["token" in str(part) for part in (job["env"], *job["steps"])] == [False] * 6 + [True]
    assert job["steps"][0]["with"]["persist-credentials"] == "false"


@pytest.mark.parametrize(("factor", "statuses", "verdict"), [(1, [0, 0], "passed"), (2, [1, 0], "failed")])
def test_the_verdict_alone_decides_a_branch_though_the_token_cannot_comment(bench, tmp_path, factor, statuses, verdict):
    values = steady(11, 3)
    bench.ingest(bench.drop("main.csv", table(values[:10], device="mi300x")))
    (tmp_path / "sweep.log").write_text(table(values[10:] * factor, 10, "mi300x"))
    (tmp_path / "gh").symlink_to("/bin/false")
    environment = os.environ | {
        "PATH": os.pathsep.join([str(tmp_path), str(Path(sys.executable).parent), os.environ["PATH"]]),
        "HWASSETS_LAB": str(bench.root),
        "GITHUB_STEP_SUMMARY": "summary.md",
    }
    steps = [["bash", "-e", "-c", step["run"]] for step in WORKFLOW["jobs"]["benchmarks"]["steps"][-2:]]
    assert [subprocess.call(step, cwd=tmp_path, env=environment) for step in steps] == statuses
    assert (tmp_path / "summary.md").read_text().startswith(f"### hwassets check {verdict}")
