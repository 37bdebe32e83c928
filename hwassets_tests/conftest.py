import json
import os
import shutil
from pathlib import Path

import duckdb
import pytest
from hypothesis import HealthCheck, settings
from playwright.sync_api import expect, sync_playwright

from hwassets.cli.lean_start import collect_rarely
from hwassets.cli.main import run
from hwassets.lab.intake.inbox import Finder
from hwassets.lab.intake.ingest import ingest
from hwassets.lab.lab import Lab
from hwassets.lab.storage.entries import Assertions
from hwassets.lab.warehouse.publish import publish

SAMPLES = Path(__file__).resolve().parents[2] / "shared" / "samples"

collect_rarely()
os.environ["OMP_NUM_THREADS"] = "1"  # the tests run side by side
settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """Two of the three workers start with the longest tests, so that all end together."""
    for name, place in (("test_demo.py", 0), ("test_cluster.py", len(items) // 3)):
        if longest := next((item for item in items if item.path.name == name), None):
            items.remove(longest)
            items.insert(place, longest)


def pytest_runtest_setup(item):
    if item.get_closest_marker("samples") and not SAMPLES.is_dir():
        pytest.skip("../shared/samples is absent")


@pytest.fixture(autouse=True)
def _own_environment(monkeypatch, tmp_path_factory):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "cache"))
    monkeypatch.setenv("HWASSETS_HOST_LOCK", str(tmp_path_factory.getbasetemp() / "host.lock"))
    for name in ("HWASSETS_LAB", "DAGSTER_HOME"):
        monkeypatch.delenv(name, raising=False)


class Bench:
    """A lab, driven directly or through the command line."""

    def __init__(self, root, capture=None, catalog=None):
        self.root, self._capture, self.catalog = root, capture, catalog
        if not self.lab.paths.settings.exists():
            self.lab.create()
            self.configure("")

    @property
    def lab(self):
        return Lab(self.root, self.catalog)

    def configure(self, text):
        self.lab.paths.settings.write_text(f"sensor.quiet_seconds = 0\n{text}")

    def drop(self, name, content):
        path = self.root / "inbox" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def ingest(self, *paths, **asserted):
        """These paths, or what the sensor would find. Without Dagster."""
        lab = self.lab
        finder = Finder(lab)
        candidates = finder.find(paths) if paths else finder.unseen()
        outcomes = ingest(lab, candidates, Assertions(**asserted))
        publish(lab)
        finder.mark_seen(candidates)
        return outcomes

    def rows(self, query):
        with duckdb.connect((self.root / "warehouse.duckdb").resolve(), read_only=True) as database:
            return database.execute(query).fetchall()

    def value(self, query):
        [[value]] = self.rows(query)
        return value

    def cli(self, *arguments, status=0):
        self._capture.readouterr()
        code = run(["--lab", str(self.root), *map(str, arguments)])
        printed = self._capture.readouterr()
        assert code == status, printed
        return printed

    def sql(self, query):
        return json.loads(self.cli("sql", query, "--format", "json").out)


@pytest.fixture
def bench(tmp_path, capsys):
    # The name has what trips up globs, Hive partitions, SQL strings and shells.
    return Bench(tmp_path / "läb [1] a=b's", capsys)


CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture
def page():
    if CHROMIUM is None:
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)
        page = browser.new_page(viewport={"width": 1600, "height": 1000})
        page.route(lambda url: not url.startswith(("http://127.0.0.1", "file:")), lambda route: route.abort())
        page.set_default_timeout(60_000)
        expect.set_options(timeout=60_000)
        yield page
        browser.close()
