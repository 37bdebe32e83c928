"""Collects one run's results as JSON Lines, in the form that the table's reader takes."""

import json
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any, SupportsFloat

from hwassets.base.errors import BadRecord, UsageError, excerpt
from hwassets.base.readers import Notes
from hwassets.base.values import to_remark
from hwassets.host.environment import without_overridden
from hwassets.results.readers.plain_table import result_of


class Record:
    """Checks each result as it is added, so that a mistake shows on its own line of the caller's code."""

    def __init__(
        self, device: str | None, config: str | None, run: str | None, labels: Mapping[str, object], origin: str | None
    ) -> None:
        self.labels = {key: str(value) for key, value in labels.items() if value is not None}
        self._shared = {"device": device, "config": config, "run": run, "origin": origin}
        self._shared["measured_at"] = datetime.now(UTC).isoformat()
        self._rows: list[dict[str, Any]] = []
        self._check({"benchmark": "-", "labels": self.labels})

    def add_environment(self, environment: Mapping[str, str]) -> None:
        """The user's own labels win, and an empty one removes the label."""
        labels = without_overridden(environment, self.labels) | self.labels
        self.labels = {key: value for key, value in labels.items() if value}

    def add(
        self,
        benchmark: str,
        value: SupportsFloat | None,
        unit: str,
        *,
        metric: str | None = None,
        better: str | None = None,
        failure: str | None = None,
        caveat: str | None = None,
        is_watched: bool = True,
        **parameters: object,
    ) -> None:
        """Adds a value, or with None a failure. Other keywords are its parameters. Add it again for a repeat."""
        if value is not None and not isinstance(value, SupportsFloat):
            raise UsageError(f"the value of {benchmark} is {excerpt(value)}, not a number")
        row: dict[str, Any] = {"benchmark": benchmark, "value": None if value is None else float(value), "unit": unit}
        said = {"metric": metric, "better": better, "failure": failure and to_remark(failure)}
        said["caveat"] = caveat and to_remark(caveat)
        row |= {key: text for key, text in said.items() if text} | ({} if is_watched else {"is_watched": False})
        if parameters:
            row["parameters"] = {name: None if one is None else str(one) for name, one in parameters.items()}
        self._check(row)
        self.keep(row)

    def keep(self, row: dict[str, Any]) -> None:
        self._rows.append(row)

    def line(self, row: dict[str, Any], labels: dict[str, str]) -> str:
        """Returns a row as JSON, with what all rows share, and these labels in place of any that it has."""
        own = {key: value for key, value in row.items() if key != "labels"}
        shared = {key: value for key, value in (self._shared | {"labels": labels}).items() if value}
        return json.dumps(own | shared, default=str)

    def text(self) -> str:
        return "".join(f"{self.line(row, self.labels)}\n" for row in self._rows)

    def _check(self, row: dict[str, Any]) -> None:
        try:
            result_of(None, row | self._shared, Notes())
        except BadRecord as error:
            raise UsageError(f"the result cannot be recorded: {error}") from None
