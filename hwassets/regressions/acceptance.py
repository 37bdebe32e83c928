"""Accepts findings, so that they no longer fail `check`, and takes that back."""

import getpass
import os
from collections.abc import Iterator, Sequence
from datetime import datetime

from duckdb import DuckDBPyConnection
from msgspec.structs import replace

from hwassets.base.errors import UsageError
from hwassets.base.text import printable
from hwassets.lab.lab import Lab
from hwassets.lab.storage.entries import Acceptance, AcceptedSeries, now
from hwassets.lab.warehouse.publish import published
from hwassets.regressions.findings import Finding, findings


def accept(lab: Lab, ids: Sequence[str] | None, reason: str, device: str | None = None) -> list[Finding]:
    """Accepts the open findings with these ids, or all that fail, and returns them. Does not publish."""
    if not (reason := printable(reason.strip())):
        raise UsageError("say why the change may stay")
    with published(lab) as (database, _):
        chosen = _open_findings(database, ids, device)
        acceptances = list(acceptances_of(database, chosen, reason))
    with lab.transaction() as transaction:
        for new in acceptances:
            earlier = transaction.state.acceptances.get(new.change_id)  # as of a drift that went on
            transaction.acceptances.append(replace(new, series=(earlier.series if earlier else []) + new.series))
    return chosen


def _open_findings(database: DuckDBPyConnection, ids: Sequence[str] | None, device: str | None = None) -> list[Finding]:
    """Returns the open findings with these ids, or all that fail. Raises UsageError for any other id."""
    known = findings(database, device)
    chosen = [one for one in known if (one.fails if ids is None else one.state == "open" and one.change_id in ids)]
    for key in set(ids or ()).difference(one.change_id for one in chosen):
        states = sorted({one.state for one in known if one.change_id == key})
        raise UsageError(
            f"{key} is {' and '.join(states)}; only an open change can be accepted"
            if states
            else f"no change has the id {key!r}; `hwassets check` lists them"
        )
    return chosen


def take_back(lab: Lab, ids: Sequence[str]) -> list[Acceptance]:
    """Takes back the acceptances that have these ids, or that clear the changes which do. Does not publish."""
    with published(lab) as (database, _):
        clearing = database.execute("SELECT DISTINCT change_id, accepted_as FROM changes").fetchall()
    with lab.transaction() as transaction:
        standing, taken = transaction.state.acceptances, dict[str, Acceptance]()
        for key in ids:
            if not (own := standing.keys() & {key, *(by for change, by in clearing if change == key)}):
                raise UsageError(f"no acceptance has the id {key!r}; `hwassets changes --state accepted` lists them")
            taken |= {one: standing[one] for one in sorted(own)}
        transaction.acceptances += [
            replace(one, series=[], accepted_at=now(), accepted_by=_user()) for one in taken.values()
        ]
    return list(taken.values())


def acceptances_of(database: DuckDBPyConnection, chosen: list[Finding], reason: str) -> Iterator[Acceptance]:
    latest = "SELECT (domain, device), max(measured_at) FROM regression_runs GROUP BY ALL"
    until: dict[tuple[str, str], datetime] = dict(database.execute(latest).fetchall())
    for key in dict.fromkeys(one.change_id for one in chosen):
        first, *_ = own = [one for one in chosen if one.change_id == key]
        series = [
            AcceptedSeries(one.config, one.subject, first.metric, first.origin, one.before, one.after)
            for finding in own
            for one in finding.series
        ]
        yield Acceptance(
            key, first.domain, first.device, series, until[first.domain, first.device], reason, now(), _user()
        )


def _user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return str(os.getuid())
