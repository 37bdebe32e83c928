import json
from xml.etree import ElementTree

import numpy as np
import pytest
from scipy import stats

from hwassets.lab.partitions import Partition
from hwassets.suites.gate import Breakage, Gate, judged
from hwassets.suites.gate_formats import gate_text
from hwassets.suites.ratios import trimmed_mean
from hwassets.suites.turns import Sample, Series, Values
from hwassets_tests.suites.projects import Project


def sample(base, other, better="lower", subject="fft", **more):
    values = Values(**{"threshold": None, "is_ignored": False} | more)
    values.sides = dict(enumerate(base)), dict(enumerate(other))
    return Sample({Series("c", subject, "time", "measured", "s", better): values}, {})


def gate_of(*samples):
    return Gate("s", "b" * 40, "a" * 40, [one for own in samples for one in judged(own, "cpu", 0.01)])


@pytest.mark.filterwarnings("ignore:Precision loss")  # of the constant that it is set against
def test_the_interval_is_scipys_for_a_trimmed_mean():
    values = np.random.default_rng(0).standard_cauchy(25)
    found = trimmed_mean(values)
    test = stats.ttest_ind(values, np.full(25, found.low), trim=0.2, equal_var=False)
    assert (found.middle, test.pvalue) == pytest.approx((stats.trim_mean(values, 0.2), 0.01))


@pytest.mark.parametrize(
    ("slowdown", "noise", "least", "most"),
    [(1, 0.02, 0, 2), (1, 0.3, 0, 10), (1.05, 0.02, 196, 200), (1.2, 0.3, 196, 200)],
)
def test_looking_again_until_it_is_clear_finds_slowdowns_and_raises_few_alarms(slowdown, noise, least, most):
    random, n_failed = np.random.default_rng(1), 0
    for _ in range(200):
        base, other = np.exp(noise * random.standard_t(3, (2, 400)))
        looks = (gate_of(sample(base[:n], slowdown * other[:n])).outcome for n in (6, 12, 24, 48, 96, 192, 384, 400))
        n_failed += next((outcome for outcome in looks if outcome != "not judged"), "") == "failed"
    assert least <= n_failed <= most


@pytest.mark.parametrize(
    ("pairs", "status", "outcome"),
    [
        (sample([100] * 6, [80] * 6, "higher"), "regressed", "failed"),
        (sample([100] * 6, [80] * 6), "improved", "passed"),
        (sample([100] * 6, [102] * 6), "ok", "passed"),
        (sample([100] * 6, [110] * 6, threshold=0.15), "ok", "passed"),
        (sample([0] * 6, [0] * 6), "ok", "passed"),
        (sample([0] * 6, [3] * 6), "regressed", "failed"),
        (sample([2] * 6, [3] * 6, rounding=0.25), "unclear", "not judged"),
        (sample([1, 2, 1, 2, 1, 2], [2, 1, 2, 1, 3, 2]), "unclear", "not judged"),
        (sample([1] * 6, []), "missing", "not judged"),
        (sample([], [1] * 6), "new", "not judged"),
        (sample([1] * 6, [1] * 5, failures=[None, "wrong result"]), "invalid", "failed"),
    ],
)
def test_only_what_is_clearly_no_worse_passes(pairs, status, outcome):
    gate = gate_of(pairs)
    assert ([one.status for one in gate.series], gate.outcome) == ([status], outcome)
    assert json.loads(gate_text(gate, "json", False))["passed"] == {"passed": True, "failed": False}.get(outcome)


def test_each_format_has_the_ratio_and_keeps_text_as_text():
    gate = gate_of(sample([4] * 6, [5] * 6, subject="<b>|@all"), sample([1] * 6, []))
    gate.breakages.append(Breakage(Partition("cpu", "c"), True, "its build failed", "```\n# no heading"))
    assert "1.250  1.250 to 1.250" in gate_text(gate, "table", False)
    assert "| \\<b\\>\\|@\u2060all |" in gate_text(gate, "markdown", False)
    assert "\n    # no heading" in gate_text(gate, "markdown", False)
    for is_strict, counts in ((False, ("3", "1", "2")), (True, ("3", "3", "0"))):
        suite = ElementTree.fromstring(gate_text(gate, "junit", is_strict))[0]
        assert tuple(map(suite.get, ("tests", "failures", "skipped"))) == counts


def test_a_branch_is_judged_against_its_merge_base_and_nothing_is_stored(bench, tmp_path):
    project = Project(tmp_path / "mylib")
    bench.configure(project.suite())
    _, base, _ = project.change("nobuild", 10, 5)  # main has become faster since the branches left it

    def verdict(cost, status, start=base, *more):
        project.git("checkout", "-q", "--detach", start)
        project.change(cost)
        return json.loads(bench.cli("run", "mylib", "--against", "main", "--format", "json", *more, status=status).out)

    same = verdict(10, 0)
    assert (same["outcome"], same["base"], len(project.built())) == ("passed", base, 2)
    slower = verdict(10.5, 1)["ratios"][0]
    assert (slower["subject"], slower["status"]) == ("gemm", "regressed")
    assert 1.01 < slower["ratio_low"] < slower["ratio"] == pytest.approx(1.05, abs=0.009)
    assert verdict("crash", 1)["failures"][0]["cause"] == "its run failed: a signal ended it: Segmentation fault"
    assert verdict(10, 1, "main~2", "--strict")["outcome"] == "not judged"
    assert bench.lab.state().head == 0
    bench.configure(project.suite() + '[[regressions.rule]]\nsubject = "gemm"\nthreshold = 0.1')
    assert verdict(10.5, 0)["outcome"] == "passed"


def test_a_build_that_replaces_the_other_or_a_commit_that_stops_printing_does_not_pass(bench, tmp_path):
    project = Project(tmp_path / "mylib")
    installed = project.shared / "installed"
    commands = {"build": ["cp", "cost", str(installed)], "run": ["sh", "run.sh", str(installed)]}
    lines = "".join(f"{key} = {json.dumps(words)}\n" for key, words in commands.items())
    bench.configure(f'[suites.s]\nrepository = "{project.folder}"\n{lines}')
    (project.folder / "run.sh").write_text('. "$1"; printf "benchmark,value,unit\\nfft,$cost,ms\\n"')
    project.change(20)
    project.git("checkout", "-q", "-b", "slower")
    project.change(40)
    assert "installs outside its checkout" in " ".join(bench.cli("run", "s", "--against", "main").out.split())
    (project.folder / "run.sh").write_text("echo no device")
    project.change(20)
    assert "printed no results, as the base's does" in bench.cli("run", "s", "--against", "main", status=1).out
