"""A lab for a test."""

import json

import duckdb

from hwassets.cli.main import run
from hwassets.lab.intake.inbox import Finder
from hwassets.lab.intake.ingest import ingest
from hwassets.lab.lab import Lab
from hwassets.lab.storage.entries import Assertions
from hwassets.lab.warehouse.publish import publish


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
