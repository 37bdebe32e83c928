import json
import math

import dagster as dg
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hwassets.definitions import build_definitions
from hwassets.defs.instance.opening import open_instance
from hwassets.suites.bisecting import Bisection, CannotMeasure, Pairs, Range
from hwassets_tests.suites.projects import Project, measure
from hwassets_tests.support.bench import shared_lab


def cause_of(costs, machine=1, noise=0.02, seed=0, first=0, last=None):
    """The history went from 10 to 15 between two of these commits. One that costs None does not build."""
    random, names, built = np.random.default_rng(seed), [str(number) for number in range(len(costs))], set()

    def compare(*commits):
        built.update(commits)
        if broken := [commit for commit in commits if costs[int(commit)] is None]:
            raise CannotMeasure(broken[0], "its build failed")
        logs = [math.log(machine * costs[int(commit)]) + noise * random.standard_t(4, 96) for commit in commits]
        return (Pairs(logs[0][:n], logs[1][:n]) for n in (6, 12, 24, 48, 96))

    end = len(costs) if last is None else last + 1
    found = Bisection(compare, 10, 15).find_cause(Range(names[first:end], names[:first], names[end:]))
    return (found.cause, int(found.last_good), int(found.first_bad)), len(built)


@given(st.integers(1, 300), st.data(), st.sampled_from([1, 2]))
def test_any_culprit_is_named_with_few_builds_also_on_a_slow_day(n, data, machine):
    culprit = data.draw(st.integers(1, n))
    found, n_builds = cause_of([10] * culprit + [15] * (n + 1 - culprit), machine, seed=n)
    assert found == ("code", culprit - 1, culprit)
    assert n_builds <= math.log2(n) + 3


@pytest.mark.parametrize(
    ("costs", "more", "expected"),
    [
        ([10] * 9, {"machine": 1.5}, ("environment", 0, 8)),
        ([10], {"machine": 1.5}, ("environment", 0, 0)),
        ([10] * 9, {}, ("noise", 0, 8)),
        ([10] * 9, {"machine": 1.5**0.5}, ("unknown", 0, 8)),
        ([10, 15], {"noise": 3}, ("unknown", 0, 1)),
        ([10, 10, None, None, None, 10, 15, None, 15], {}, ("code", 5, 6)),
        ([10, 10, 10, None, None, 15, 15], {}, ("unknown", 2, 5)),
        ([None, 10, 15], {}, ("unknown", 0, 2)),
        ([10 * 1.5 ** (number / 20) for number in range(21)], {}, ("unknown", 0, 20)),
        # A slow night has made the change look larger than it is.
        ([10, 10, 12], {"machine": 1.4}, ("code", 1, 2)),
        ([10, 10, 11.5], {}, ("code", 1, 2)),
        # The code makes under a quarter of it.
        ([10, 10, 10.7], {"noise": 0.002}, ("noise", 0, 2)),
        ([10, 10, 10.7], {"noise": 0.002, "machine": 1.4}, ("environment", 0, 2)),
        # Noise has dated the change too late, or too early.
        ([10, 10, 15, 15, 15], {"first": 3}, ("code", 1, 2)),
        ([10, 10, 10, 15, 15], {"last": 1}, ("code", 2, 3)),
        ([10, 10, 12, 12], {"first": 3}, ("code", 1, 2)),
        ([10] * 5, {"first": 3, "machine": 1.5}, ("environment", 3, 4)),
    ],
)
def test_the_control_tells_the_causes_apart_and_a_doubt_is_unknown(costs, more, expected):
    assert cause_of(costs, **more)[0] == expected


@pytest.mark.parametrize("level", [10, 23])
def test_a_small_change_of_the_code_is_told_but_not_blamed_for_a_large_one(level):
    logs = np.full(6, math.log(level))
    found = Bisection(lambda *_: [Pairs(logs, logs + 0.04)], 10, 23).find_cause(Range(["a", "b"]))
    assert (found.cause, found.reason) == ("noise" if level == 10 else "environment", "the code adds 4%")


@shared_lab
def steady(bench):
    """Its project lies in the lab, so that each copy has its own."""
    project = Project(bench.root / "mylib", bench.root / "shared")
    configure(bench, project)
    project.machine(1, driver="550")
    measure(bench, *project.change(*[10] * 6))


def configure(bench, project, more=""):
    suite = project.suite('devices = ["cpu"]').replace(json.dumps(str(project.shared)), '"{lab}/shared"')
    bench.configure(suite.replace(json.dumps(str(project.folder)), '"mylib"') + more)


@pytest.fixture
def project(steady):
    project = Project(steady.root / "mylib", steady.root / "shared")
    project.machine(1, driver="550")
    return project


def finding(bench):
    [found] = json.loads(bench.cli("check", "--format", "json", status=1).out)["findings"]
    return found


def bisect(bench):
    return json.loads(bench.cli("bisect", finding(bench)["change_id"], "--format", "json").out)


def test_the_culprit_is_found_past_a_broken_commit_and_shows_everywhere(steady, project):
    notices = steady.root / "notices"
    command = json.dumps(["tee", "-a", str(notices)])
    configure(steady, project, f'[notify]\ncommand = {command}\nformat = "json"')
    culprit = project.change(10, 10, 10, "nobuild", 10, 14, 14)[5]
    steady.cli("run", "mylib")
    assert '"bisection": null' in notices.read_text()
    verdict = bisect(steady)
    assert (verdict["cause"], verdict["commit"]) == ("code", culprit)
    assert [step["outcome"] for step in verdict["evidence"]][:2] == ["changed", "skipped"]
    assert steady.value("SELECT count(*) FROM bisection_steps") == len(verdict["evidence"])
    assert steady.value("SELECT count(*) FROM suite_runs") == 7  # its own runs enter no history
    said = f'the cause is the code: {culprit[:7]} ("cost 14")'
    assert finding(steady)["text"].endswith(said)
    assert notices.read_text().count(f'"commit": "{culprit}"') == 1
    measure(steady, None, None)  # the change lasts
    assert said in steady.cli("changes").out
    steady.cli("report")
    assert f"the cause is the code: {culprit[:7]}" in (steady.root / "reports/report.html").read_text()


def test_a_new_driver_is_the_environment_though_commits_came_with_it(steady, project):
    project.change(10, 10)
    project.machine(1.4, driver="560")
    measure(steady)
    verdict = bisect(steady)
    assert (verdict["cause"], verdict["commit"]) == ("environment", None)
    assert verdict["changed_labels"] == {"driver": "550 -> 560"}


def test_a_force_push_blames_no_innocent_commit_also_on_a_renamed_device(steady, project):
    project.git("reset", "-q", "--hard", "main~1")
    slow, _ = project.change(14, 10)
    measure(steady, *project.change(10))
    project.git("reset", "-q", "--hard", slow)  # which drops the commit that had mended it
    measure(steady, *project.change(14))
    steady.cli("rename", "device", "cpu", "epyc")
    verdict = bisect(steady)
    assert (verdict["cause"], verdict["device"], "force-push" in verdict["verdict"]) == ("unknown", "epyc", True)


@pytest.mark.parametrize(("level", "more"), [(15, {"moved": 0.4}), (10, {"cold": math.log(15)})])
def test_the_code_is_not_cleared_if_a_build_replaced_the_other_or_only_cold_runs_are_slow(level, more):
    alike = Pairs(np.log([level] * 6), np.log([level] * 6), **more)
    assert Bisection(lambda *_: [alike], 10, 15).find_cause(Range(["a", "b"])).cause == "unknown"


def test_the_sensor_bisects_each_finding_once_and_noise_again_if_it_lasts(steady, project):
    def slow_night():
        project.machine(1.4, driver="550")
        measure(steady)
        project.machine(1, driver="550")

    slow_night()
    assert "bisect" not in [sensor.name for sensor in build_definitions(steady.root).sensors]
    configure(steady, project, "bisect = true")
    definitions = build_definitions(steady.root)
    sensor, job = definitions.resolve_sensor_def("bisect"), definitions.resolve_job_def("bisect")
    with open_instance(steady.lab) as instance:
        context = dg.build_sensor_context(instance=instance)
        assert job.execute_in_process(sensor(context).run_config, instance=instance).success
        assert finding(steady)["bisection"]["cause"] == "noise"
        assert isinstance(sensor(context), dg.SkipReason)
        slow_night()
        slow_night()
        assert isinstance(sensor(context), dg.RunRequest)
        assert isinstance(sensor(context), dg.SkipReason)  # a run that failed is not started for ever


def test_what_no_suite_measured_is_refused(bench):
    for night, ms in enumerate([10, 10.1, 9.9, 10.05, 9.95, 10.02, 20]):
        bench.drop(f"rig/{night}.csv", f"benchmark,value,unit,measured_at\nfft,{ms},ms,2026-01-0{night + 1}\n")
    bench.ingest()
    assert "no suite has measured fft on rig" in bench.cli("bisect", finding(bench)["change_id"], status=2).err
    assert "no change has the id" in bench.cli("bisect", "abc", status=2).err
