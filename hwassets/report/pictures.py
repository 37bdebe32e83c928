"""Chooses the rows for each kind of picture that `hwassets plot` draws."""

import math
from collections.abc import Collection, Mapping

from duckdb import DuckDBPyConnection

from hwassets.base.errors import HwassetsError, UsageError
from hwassets.lab.folder.paths import LabPaths
from hwassets.lab.querying.named_queries import named_query
from hwassets.lab.querying.queries import rows_of, users_query
from hwassets.lab.querying.suggestions import suggestions
from hwassets.output.plots import Axes, Rows, add_note, grouped, origins
from hwassets.plugins import Plot
from hwassets.regressions.comparison import compare
from hwassets.regressions.findings import findings
from hwassets.regressions.histories import Series, drawn_series, find_series, histories
from hwassets.regressions.names import lab_short_names
from hwassets.regressions.plots import comparison_plot, history_plot

_MOST_SERIES, _RUNS_BEFORE, _MOST_RUNS, _SEARCHED = 8, 40, 10_000, 1_000


def history(database: DuckDBPyConnection, text: str, given: Mapping[str, str]) -> Axes:
    """`text` is a finding's id, a subject, or a part of a few subjects."""
    _require_known(given, ("device", "config", "metric"))
    found, names = findings(database), lab_short_names(database)
    if finding := next((one for one in found if one.change_id == text), None):
        chosen = drawn_series(finding)
    else:
        full = {short: name for name, short in names.items()}
        chosen = _series_named(database, " ".join(full.get(word, word) for word in text.split(" ")), given)
    shown = [one for one in histories(database, dict.fromkeys(chosen, _MOST_RUNS), found) if one.points]
    if not shown:
        raise HwassetsError(f"{text!r} has no result on a main branch")
    axes = history_plot([one.around(finding, _RUNS_BEFORE) for one in shown] if finding else shown, names, finding)
    if finding and len(finding.series) > len(shown):
        add_note(axes, f"The largest {len(shown)} of its {len(finding.series):,} series.")
    return axes


def comparison(database: DuckDBPyConnection, paths: LabPaths, a: str, b: str, given: Mapping[str, str]) -> Axes:
    _require_known(given, ("device", "config", "metric"))
    compare(database, paths, a, b)
    rows = rows_of(database.execute("SELECT *, coalesce(device_b, device_a) AS device FROM pairs"))
    chosen = [row for row in rows if all(row[name] == value for name, value in given.items())]
    pairs = [row for row in chosen if 0 < (row["b_better_by"] or 0) < math.inf]
    if not pairs:
        raise HwassetsError(f"{a} and {b} have no pair{''.join(f' with the {k} {v!r}' for k, v in given.items())}")
    axes = comparison_plot(pairs, a, b, lab_short_names(database, (row["subject"] for row in pairs)))
    if len(chosen) > len(pairs):
        add_note(axes, f"Left out: {len(chosen) - len(pairs):,} that one side lacks, or has as failed or as 0.")
    return _with_caveats(axes, pairs)


def declared(database: DuckDBPyConnection, paths: LabPaths, plot: Plot, given: Mapping[str, str]) -> Axes:
    with users_query(database, paths, plot.query, given) as (text, parameters):
        rows = list(rows_of(database.execute(text, parameters)))
    if not rows:
        remarks = suggestions(database, named_query(paths, plot.query), parameters)
        raise HwassetsError(
            "; ".join([f"there is nothing to draw: `hwassets sql {plot.query}` has no such row", *remarks])
        )
    for name in plot.one_of:
        if len(values := grouped(rows, name)) > 1:
            option = f"--{name} " if name in ("device", "config") else f"-p {name}="
            raise UsageError(f"a picture shows one {name}; choose with {option}NAME from {', '.join(map(str, values))}")
    title = " / ".join(dict.fromkeys([*(str(rows[0][name]) for name in plot.one_of), *given.values()]))
    return _with_caveats(plot.draw(rows, f"{title} ({origins(rows)})"), rows)


def _series_named(database: DuckDBPyConnection, text: str, given: Mapping[str, str]) -> list[Series]:
    fitting, total = find_series(database, _SEARCHED, subject=text, **given)
    if not fitting:
        raise UsageError(f"{text!r} is no change's id, and part of no such subject; `hwassets sql history` lists some")
    exact = [one for one in fitting if one.subject == text]
    chosen = exact or list(fitting)
    if len(chosen) > _MOST_SERIES:
        some = "; ".join(f"{one.device} / {one.config} / {one.subject}" for one in chosen[:2])
        raise UsageError(
            f"{len(exact) or total:,} series fit {text!r}, and a picture takes {_MOST_SERIES}. "
            f"Give more of the subject, --device, --config or -p metric=NAME. Among them: {some}"
        )
    return chosen


def _require_known(given: Mapping[str, str], known: Collection[str]) -> None:
    if wrong := [name for name in given if name not in known]:
        raise UsageError(f"this plot has no parameter {wrong[0]!r}; it has {', '.join(known)}")


def _with_caveats(axes: Axes, rows: Rows) -> Axes:
    for column, heading in (("out_of_date", "Out of date"), ("caveat", "Caveat")):
        if remarks := sorted({row[column] for row in rows if row.get(column)}):
            add_note(axes, f"{heading}: {'; '.join(remarks[:3])}{' and more' * (len(remarks) > 3)}.")
    return axes
