"""Stores a record in a lab, without Dagster. The next ingest or run tells Dagster of it."""

import uuid
import warnings
from collections.abc import Mapping
from types import TracebackType
from typing import Self

from hwassets.base.errors import HwassetsError
from hwassets.base.files import remove, write_whole
from hwassets.lab.intake.inbox import Candidate
from hwassets.lab.intake.ingest import ingest
from hwassets.lab.lab import Lab
from hwassets.lab.paths import LabPaths
from hwassets.lab.provenance import worker_name
from hwassets.lab.warehouse.publish import publish
from hwassets.regressions.notify import notify
from hwassets.results.record import Record


class Recording(Record):
    """What `hwassets.record` returns. If its block raises, the results so far get the label `interrupted`."""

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
        self._lab = open_lab(lab)
        self.is_open = False

    def __enter__(self) -> Self:
        self.is_open = True
        return self

    def __exit__(self, kind: type[BaseException] | None, error: object, trace: TracebackType | None) -> None:
        self.is_open = False
        if kind and not (isinstance(error, SystemExit) and not error.code):
            self.labels["interrupted"] = kind.__name__
        said = store(self._lab, self)
        self._rows.clear()
        for warning in said:
            warnings.warn(f"hwassets.record: {warning}", stacklevel=2)


def open_lab(root: str | None) -> Lab:
    """Opens or creates the lab, so that a fault in it shows before anything is measured."""
    return Lab(root).create()


def lab_exists(root: str | None) -> bool:
    return LabPaths(root).store.is_dir()


def store(lab: Lab, record: Record) -> list[str]:
    """Commits and publishes the record, and returns the warnings about it."""
    if not (text := record.text()):
        return []
    path = lab.paths.cache / "recorded" / f"{uuid.uuid4().hex}.jsonl"
    write_whole(path, text.encode())
    try:
        [*_, outcome] = ingest(lab, [Candidate(path, lab.paths.name_of(path))])
        if outcome.status in ("refused", "partial"):
            raise HwassetsError(f"the record cannot be read: {'; '.join(outcome.remarks)}")
    except BaseException as error:
        kept = path.replace(lab.paths.inbox / f"recorded-{path.name}")
        error.add_note(f"The results are kept in {kept}, for the next ingest.")
        raise
    remove(path)
    if worker_name():
        return outcome.warnings
    publish(lab)
    return outcome.warnings + ([failure] if (failure := notify(lab)) else [])
