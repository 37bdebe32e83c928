"""The terms that a lab judges by: its rules and acceptances, as rows. They change verdicts, but no history."""

import math
from collections.abc import Iterator

from hwassets.base.tables import Table
from hwassets.lab.storage.entries import Acceptance
from hwassets.lab.storage.shared_tables import Rows
from hwassets.lab.storage.state import State
from hwassets.regressions.settings import RegressionSettings
from hwassets.regressions.state.tables import ACCEPTED, PATTERNS, RULES


def verdict_inputs(state: State, settings: RegressionSettings) -> dict[Table, Rows]:
    rules = [
        {"position": position, "threshold": rule.threshold, "is_ignored": rule.ignore}
        | {name: _like(getattr(rule, name)) for name in PATTERNS}
        for position, rule in enumerate(settings.rule, 1)
    ]
    return {RULES: rules, ACCEPTED: (row for one in state.acceptances.values() for row in accepted_rows(one))}


def accepted_rows(acceptance: Acceptance) -> Iterator[dict[str, object]]:
    shared = ("change_id", "domain", "device", "until", "reason", "accepted_at", "accepted_by")
    for series in acceptance.series:
        row = {name: getattr(acceptance, name) for name in shared}
        row |= {name: getattr(series, name) for name in ("config", "subject", "metric", "origin")}
        if series.before is not None and series.after is not None:
            sign = 1 if series.after > series.before else -1
            row["level_before"], row["level_after"] = (sign * _log(value) for value in (series.before, series.after))
        yield row


def _log(value: float) -> float:
    return math.log(max(value, 1e-300))


def _like(pattern: str) -> str:
    """Only * and ? are wild, since the names of benchmarks often hold brackets."""
    return pattern.translate(str.maketrans({"\\": "\\\\", "%": "\\%", "_": "\\_", "*": "%", "?": "_"}))
