"""A lab for a test, and labs that several tests share."""

import atexit
import json
import shutil
import tempfile
import threading
from functools import cache

import duckdb
import pytest

from hwassets.base.sql_text import literal
from hwassets.cli.main import run
from hwassets.lab.catalog.loading import built_in_catalog
from hwassets.lab.intake.inbox import Finder
from hwassets.lab.intake.ingest import ingest
from hwassets.lab.lab import Lab
from hwassets.lab.storage.entries import Assertions
from hwassets.lab.warehouse.publish import publish
from hwassets.plugins.catalog import Catalog


class Bench:
    """A lab, driven directly or through the command line."""

    def __init__(self, root, capture=None, catalog=None):
        self.root, self._capture, self.catalog = root, capture, catalog
        if not self.lab.paths.settings.exists():
            self.lab.create()
            self.configure("")
            shutil.copytree(_empty_lab().cache, self.lab.paths.cache, dirs_exist_ok=True)

    @property
    def lab(self):
        return Lab(self.root, self.catalog)

    def beside(self, name="other"):
        """Another lab, in the same folder as this one."""
        return Bench(self.root.with_name(name), self._capture)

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
        database = _client(threading.get_ident())
        database.execute(
            f"ATTACH {literal(str((self.root / 'warehouse.duckdb').resolve()))} (READ_ONLY); USE warehouse"
        )
        try:
            return database.execute(query).fetchall()
        finally:
            database.execute("USE memory; DETACH warehouse")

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


def catalog_with(**parts):
    """The built-in catalog, with other `readers` or `tables`."""
    catalog = Catalog(built_in_catalog().domains)
    vars(catalog).update(parts)
    return catalog


def shared_lab(fill):
    """Makes a fixture of a function that fills a lab. That runs once, and each test gets a copy of its lab."""
    filled = []

    @pytest.fixture(name=fill.__name__)
    def fixture(bench, tmp_path_factory):
        if not filled:
            fill(original := Bench(tmp_path_factory.mktemp(fill.__name__) / bench.root.name, bench._capture))
            filled.append(original.root)
        shutil.rmtree(bench.root)
        shutil.copytree(filled[0], bench.root, symlinks=True)
        finder = Finder(bench.lab)
        finder.mark_seen(finder.unseen())  # the copies in the inbox would look new
        return bench

    return fixture


@cache
def _empty_lab():
    """Its cache/ holds the compiled marts, and a master with every table defined. A first publish is mostly that."""
    root = tempfile.mkdtemp(prefix="hwassets-empty-")
    atexit.register(shutil.rmtree, root)
    publish(lab := Lab(root).create())
    return lab.paths


@cache
def _client(_thread):
    """Attaching a warehouse to a database that is open already takes a third of the time of a new connection."""
    return duckdb.connect(config={"threads": 1})
