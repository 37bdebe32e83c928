"""Stores a record in a lab, without Dagster. The next ingest or run tells Dagster of it."""

import json
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from types import TracebackType
from typing import Any, Self

from hwassets.base.collection import collection_paused
from hwassets.base.errors import HwassetsError, UsageError
from hwassets.base.files import write_whole
from hwassets.host.environment import environment_labels
from hwassets.lab.folder.paths import LabPaths
from hwassets.lab.intake.candidate import Candidate
from hwassets.lab.intake.ingest import ingest
from hwassets.lab.lab import Lab
from hwassets.lab.querying.checks import check_results
from hwassets.lab.storage.journals import Journal, rescue_journals
from hwassets.lab.storage.provenance import worker_name
from hwassets.lab.warehouse.publish import published
from hwassets.regressions.notify import notify
from hwassets.results.record import Record

_CHECKS_OF_A_NEW_RECORD = ("results_are_published", "clocks_agree")


class Recording(Record):
    """What `hwassets.record` returns. If its block does not end well, its results get the label `interrupted`.

    It sets no handler for SIGTERM, under which a benchmark that hangs in native code could no longer be ended.
    """

    def __init__(
        self,
        lab: str | None,
        device: str | None,
        config: str | None,
        run: str | None,
        labels: Mapping[str, object],
        origin: str | None,
    ) -> None:
        super().__init__(device, config, run, labels, origin)
        if origin in (None, "measured"):
            self.add_environment(environment_labels(Path()))
        self._lab = open_lab(lab)
        self._journal: Journal | None = None

    def __enter__(self) -> Self:
        self._journal = Journal(self._lab.paths)
        return self

    def __exit__(self, kind: type[BaseException] | None, error: object, trace: TracebackType | None) -> None:
        journal, self._journal = self._journal, None
        if journal is None or journal.is_in_a_fork():
            return
        is_clean_exit = isinstance(error, SystemExit) and not error.code
        labels = self.labels | ({"interrupted": kind.__name__} if kind and not is_clean_exit else {})
        with _kept_on_failure(journal):
            text = "".join(f"{self.line(json.loads(line), labels)}\n" for line in journal.close())
        with collection_paused():
            remarks = _store(self._lab, journal, text)
        for warning in remarks:
            warnings.warn(f"hwassets.record: {warning}", stacklevel=2)

    def keep(self, row: dict[str, Any]) -> None:
        """The journal's labels are those that must hold if nothing more is ever written."""
        if not (self._journal and self._journal.append(self.line(row, self.labels | {"interrupted": "killed"}))):
            raise UsageError(f"{row['benchmark']} would not be stored; add it inside the `with` block")


def open_lab(root: str | None) -> Lab:
    """Opens or creates the lab, so that a fault in it shows before anything is measured."""
    return Lab(root).create()


def lab_exists(root: str | None) -> bool:
    return LabPaths(root).store.is_dir()


def store(lab: Lab, record: Record) -> list[str]:
    """Stores and publishes the record, and returns the warnings about it."""
    journal = Journal(lab.paths)
    journal.close()
    return _store(lab, journal, record.text())


def _store(lab: Lab, journal: Journal, text: str) -> list[str]:
    if not text:
        journal.remove()
        return []
    with _kept_on_failure(journal):
        write_whole(journal.path, text.encode())
        paths = [*rescue_journals(lab.paths), journal.path]
        [*_, outcome] = ingest(lab, [Candidate(path, lab.paths.name_of(path)) for path in paths])
        if outcome.status in ("refused", "partial"):
            raise HwassetsError(f"the record cannot be read: {'; '.join(outcome.remarks)}")
    journal.remove()
    if worker_name():
        return outcome.warnings
    with published(lab) as (database, _):
        results = check_results(lab, database, outcome.devices[0], _CHECKS_OF_A_NEW_RECORD)
    failed = [f"{result.finding}. {check.advice}" for check, result in results.items() if result.finding]
    return outcome.warnings + failed + ([failure] if (failure := notify(lab)) else [])


@contextmanager
def _kept_on_failure(journal: Journal) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        error.add_note(f"The results are kept in {journal.leave_in_inbox()}, for the next ingest.")
        raise
