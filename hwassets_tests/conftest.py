import gc
import os

import dagster as dg
import pytest
from hypothesis import HealthCheck, settings

from hwassets.cli.start_up import collect_rarely
from hwassets_tests.plugins.thermal import HEAT, edit
from hwassets_tests.support.bench import Bench, shared_lab
from hwassets_tests.support.browsers import new_page
from hwassets_tests.support.forks import popen_or_fork
from hwassets_tests.support.host_load import script_the_load
from hwassets_tests.support.samples import SAMPLES

pytest_plugins = ["hwassets_tests.support.fake_hardware"]

collect_rarely()
script_the_load()
os.environ["OMP_NUM_THREADS"] = "1"  # the tests run side by side
settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """Two of the three workers start with the longest tests, so that all end together."""
    gc.freeze()  # all libraries are loaded by now, and no collection need walk them again
    for name, place in (("test_demo.py", 0), ("test_cluster.py", len(items) // 3)):
        if longest := next((item for item in items if item.path.name == name), None):
            items.remove(longest)
            items.insert(place, longest)


def pytest_runtest_setup(item):
    if item.get_closest_marker("samples") and not SAMPLES.is_dir():
        pytest.skip("../shared/samples is absent")


@pytest.fixture(autouse=True, scope="session")
def _own_environment(tmp_path_factory):
    dg_config = tmp_path_factory.getbasetemp() / "dg.toml"
    dg_config.write_text("[cli.telemetry]\nenabled = false\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "cache"))
        patch.setenv("HWASSETS_HOST_LOCK", str(tmp_path_factory.getbasetemp() / "host.lock"))
        patch.setenv("DAGSTER_DISABLE_TELEMETRY", "1")
        patch.setenv("DG_CLI_CONFIG", str(dg_config))
        for name in ("HWASSETS_LAB", "DAGSTER_HOME"):
            patch.delenv(name, raising=False)
        yield


@pytest.fixture(autouse=True)
def _forked_children(request):
    with pytest.MonkeyPatch.context() as patch:  # not the fixture, which a test may undo
        if not request.node.get_closest_marker("fresh_children"):
            patch.setattr("hwassets.host.processes.Popen", popen_or_fork)
        yield


@pytest.fixture(autouse=True)
def _dagster_in_memory(request):
    """Gives each lab Dagster's own instance for tests. On the disk, most of a small run's time goes to its events."""
    instances = {}

    def load_instance(home):
        if home not in instances:
            instances[home] = dg.DagsterInstance.ephemeral(settings={"python_logs": {"python_log_level": "INFO"}})
            instances[home].dispose = lambda: None  # it must outlast each command
        return instances[home]

    with pytest.MonkeyPatch.context() as patch:
        if not request.node.get_closest_marker("dagster_on_disk"):
            patch.setattr("hwassets.defs.internals.load_instance", load_instance)
        yield
    for instance in instances.values():
        dg.DagsterInstance.dispose(instance)


@pytest.fixture
def bench(tmp_path, capsys):
    # The name has what trips up globs, Hive partitions, SQL strings and shells.
    return Bench(tmp_path / "läb [1] a=b's", capsys)


@pytest.fixture
def page():
    with new_page("chromium") as opened:
        yield opened


@shared_lab
def thermal(bench):
    """A lab with the example plugin and two readings."""
    edit(bench)
    bench.configure('plugins = ["thermal.py"]')
    bench.drop("gpu/heat.csv", HEAT)
    bench.ingest()
