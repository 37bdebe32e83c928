from datetime import UTC, datetime

import dagster as dg
import pytest

from hwassets.definitions import build_definitions
from hwassets.defs.instance.opening import open_instance
from hwassets_tests.gemm.toy_sweeps import SHAPES, table
from hwassets_tests.models.onnx_files import dense
from hwassets_tests.suites.projects import Project
from hwassets_tests.support.server import free_port

MODELS = '[models]\ndevices = ["cpu"]\nbenchmark_seconds = 0.01\nenergy = false\n'
NIGHTLY = '[[schedules]]\ncron = "0 3 * * *"\nselect = "onnx_benchmarks"\n'


def night(bench, name, definitions=None):
    """Does what the daemon does at the schedule's time, and returns the runs' results."""
    definitions = definitions or build_definitions(bench.root)
    due = datetime(2027, 1, 1, 3, tzinfo=UTC)
    with dg.instance_for_test() as on_disk, dg.build_schedule_context(on_disk, due) as context:
        requests = definitions.resolve_schedule_def(name).evaluate_tick(context).run_requests
    with open_instance(bench.lab) as instance:
        job = definitions.resolve_job_def(name)
        return [
            job.execute_in_process(request.run_config, instance=instance, raise_on_error=False) for request in requests
        ]


def test_nothing_starts_by_itself_unless_the_settings_say_so(bench):
    bench.configure(f'{MODELS}[suites.x]\nrun = ["true"]')
    definitions = build_definitions(bench.root)
    assert ([sensor.name for sensor in definitions.sensors], list(definitions.schedules)) == (["inbox"], [])


def test_a_scheduled_measurement_measures_every_night_and_fails_if_it_cannot(bench):
    bench.configure(MODELS + NIGHTLY)
    [empty] = night(bench, "scheduled_onnx_benchmarks")
    assert "nothing to measure yet" in empty.get_step_failure_events()[0].event_specific_data.error.message
    bench.drop("net.onnx", dense().SerializeToString())
    for count in (1, 2):
        assert [run.success for run in night(bench, "scheduled_onnx_benchmarks")] == [True]
        assert bench.value("SELECT count(*) FROM onnx_benchmarks") == count


def test_a_named_job_measures_again_if_a_teams_own_schedule_starts_it(bench):
    bench.configure(MODELS)
    bench.drop("net.onnx", dense().SerializeToString())
    bench.cli("materialize", "onnx_benchmarks")
    job = build_definitions(bench.root).resolve_job_def("model_to_every_target")
    with open_instance(bench.lab) as instance:
        job.execute_in_process(instance=instance, partition_key="net", tags={"dagster/schedule_name": "ours"})
    assert bench.value("SELECT count(*) FROM onnx_benchmarks") == 2


def test_a_suites_schedule_has_a_run_for_each_device_and_stops_when_it_is_deleted(bench, tmp_path):
    project = Project(tmp_path / "mylib")
    project.change(10)
    devices = 'devices = ["cpu", "lost"]\n'
    more = '[devices.lost]\nslurm = { partition = "none" }\n[automation]\ntimezone = "Asia/Tokyo"\n'
    bench.configure(project.suite(f'{devices}schedule = "0 2 * * *"\n{more}'))
    definitions = build_definitions(bench.root, prefix="lab")
    schedule = definitions.resolve_schedule_def("lab_scheduled_suite_mylib")
    assert (schedule.cron_schedule, schedule.execution_timezone) == ("0 2 * * *", "Asia/Tokyo")
    assert schedule.default_status == dg.DefaultScheduleStatus.RUNNING
    bench.configure(project.suite(f'{devices}schedule = "0 2 * * *"\n[devices.lost]\nruns_on = "cuda:9"'))
    first = night(bench, schedule.name, definitions)
    assert [run.success for run in first] == [True, False]
    night(bench, schedule.name, definitions)
    assert bench.rows("SELECT device FROM suite_runs") == [("cpu",), ("cpu",)]
    bench.configure(project.suite())
    assert night(bench, schedule.name, definitions) == []


def test_a_schedule_fails_on_its_own_suites_regression_every_night_until_that_is_accepted(bench, tmp_path):
    project = Project(tmp_path / "mylib")
    project.change(*[10] * 7)
    bench.configure(project.suite('devices = ["cpu"]\nschedule = "0 2 * * *"'))
    bench.cli("run", "mylib", "main~6..main")
    project.change(20)
    for _ in range(2):
        [run] = night(bench, "scheduled_suite_mylib")
        assert "2.0 times as slow" in run.get_step_failure_events()[0].event_specific_data.error.message
    bench.cli("materialize", "toolchain_configs")  # that is no part of it
    bench.cli("accept", "--all", "--reason", "on purpose")
    assert [run.success for run in night(bench, "scheduled_suite_mylib")] == [True]


def test_follow_builds_after_each_change_and_does_not_repeat_what_failed(bench):
    bench.configure('[automation]\nfollow = ["gemm_training_set"]')
    definitions = build_definitions(bench.root)
    sensor, job = definitions.resolve_sensor_def("follow"), definitions.resolve_job_def("follow")
    with open_instance(bench.lab) as instance:
        context = dg.build_sensor_context(instance=instance)
        assert isinstance(sensor(context), dg.SkipReason)
        for number in (1, 2):
            bench.drop(f"gpu/{number}.csv", table(SHAPES[number : number + 1]))
            bench.ingest()
            assert isinstance(sensor(context), dg.RunRequest)
            assert "left this undone" in sensor(context).skip_message
            assert job.execute_in_process(instance=instance).success
            assert sensor(context).skip_message == "All is up to date."
    assert bench.value("SELECT count(*) FROM materializations WHERE asset = 'gemm_training_set'") == 2


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (NIGHTLY.replace("onnx_benchmarks", "onnx_benchmark"), "'onnx_benchmark' selects no asset"),
        (NIGHTLY.replace("0 3", "0 25"), "is no time that cron knows"),
        ('[automation]\nfollow = ["nothing"]', "'nothing' selects no asset"),
        ('[automation]\ntimezone = "Mars"', "is no time zone"),
    ],
)
def test_up_refuses_what_would_fail_only_at_night(bench, settings, message):
    bench.configure(settings)
    assert message in bench.cli("up", "--port", free_port(), status=2).err
