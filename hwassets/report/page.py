"""Gathers the report's tables, plots and sources, and writes the page."""

import base64
import itertools
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2
from duckdb import DuckDBPyConnection

from hwassets.base.errors import UsageError
from hwassets.base.files import write_whole
from hwassets.base.release import __version__
from hwassets.lab.checks import run_checks
from hwassets.lab.entries import now
from hwassets.lab.lab import Lab
from hwassets.lab.lineage import files_behind
from hwassets.lab.outdated import outdated_builds
from hwassets.lab.publish import published
from hwassets.lab.sql_files import sql_files
from hwassets.lab.state import State
from hwassets.report.sections import MAX_PLOTS, SECTIONS, plots_of

_MAX_ROWS, _MAX_FILES = 25, 8
_UNITS = {"ms": "ms", "us": "µs", "uj": "µJ", "mj": "mJ", "db": "dB", "percent": "%", "tflops": "TFLOPS"}
_SOURCE_COLUMNS = ("source", "baseline_source")


@dataclass(frozen=True)
class Listing:
    query: str
    description: str
    columns: list[str]
    rows: list[dict[str, Any]]
    total: int

    def is_number(self, column: str) -> bool:
        return column != "platform" and any(type(row[column]) in (int, float) for row in self.rows)


def write_report(lab: Lab, output: Path | None = None, outdated: Mapping[str, str] | None = None) -> Path:
    """`outdated` gives, by a build's id, the reasons that the manifest does not show, such as a changed setting."""
    path = output or lab.paths.reports / "report.html"
    if path.is_dir() or lab.paths.is_own_data(path):
        raise UsageError(f"{path} is a folder, or part of the lab's own data; write the report elsewhere")
    with published(lab) as (database, state):
        values = _gather(lab, database, state, {**(outdated or {}), **outdated_builds(state)})
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {"base64": lambda data: base64.b64encode(data).decode(), "shown": _shown, "heading": _heading}
    write_whole(path, pages.get_template("report.html").render(values).encode(errors="replace"))
    return path


def _gather(lab: Lab, database: DuckDBPyConnection, state: State, outdated: dict[str, str]) -> dict[str, Any]:
    failed, tally = run_checks(database)
    regressions, problems = (_listing(database, name, {}) for name in ("worst_regressions", "problems"))
    sections: list[dict[str, Any]] = [
        {
            "title": section.title,
            "listings": listings,
            "plots": list(itertools.islice(plots_of(section, lab, database), MAX_PLOTS)),
        }
        for section in SECTIONS
        if (listings := [listing for name in section.queries if (listing := _listing(database, name, outdated)).rows])
    ]
    listings = [regressions, *(listing for section in sections for listing in section["listings"])]
    cited = [row.get(column) for listing in listings for row in listing.rows for column in _SOURCE_COLUMNS]
    cited += [plot.source for section in sections for plot in section["plots"]]
    keys = dict.fromkeys(source.partition(":")[0] for source in cited if source)
    [(judged, unjudged)] = database.execute("SELECT sum(n_judged), sum(n_unjudged) FROM regression_runs").fetchall()
    return {
        "lab": lab.paths.root.name,
        "made": f"{now():%Y-%m-%d %H:%M} UTC by hwassets {__version__}",
        "n_sources": len(state.live_sources()),
        "n_judged": judged or 0,
        "n_unjudged": unjudged or 0,
        "tally": tally,
        "failed": sorted(failed, key=lambda pair: not pair[0].is_error),
        "outdated": outdated,
        "regressions": regressions,
        "problems": problems,
        "sections": sections,
        "source_columns": _SOURCE_COLUMNS,
        "numbers": {key: number for number, key in enumerate(keys, 1)},
        "sources": [_citation(state, key) for key in keys],
    }


def _listing(database: DuckDBPyConnection, name: str, outdated: dict[str, str]) -> Listing:
    file = next(file for file in sql_files("queries") if file.name == name)
    found = database.sql(file.text, params=dict.fromkeys(file.fields)).to_arrow_table()
    rows = found.slice(0, _MAX_ROWS).to_pylist()
    for row in rows:
        row["out_of_date"] = row.get("out_of_date") or outdated.get(row.get("source"))
    names = dict.fromkeys(["out_of_date", *found.column_names])  # first, so that it is in view beside the figures
    columns = [column for column in names if any(row[column] is not None for row in rows)]
    return Listing(name, file.description, columns, rows, found.num_rows)


def _citation(state: State, key: str) -> dict[str, Any]:
    if source := state.sources.get(key):
        return {
            "id": key,
            "what": source.added.path,
            "facts": {"modified": f"{source.added.modified_at:%Y-%m-%d %H:%M}"} | source.labels,
        }
    built = state.materializations[key]
    files = sorted(state.sources[other].added.path for other in files_behind(state, built))
    more = f" and {len(files) - _MAX_FILES:,} more" if len(files) > _MAX_FILES else ""
    facts = {"built": f"{built.at:%Y-%m-%d %H:%M} on {built.host}"} | (
        {"from": ", ".join(files[:_MAX_FILES]) + more} if files else {}
    )
    return {"id": key, "what": f"{built.asset} [{built.cell}]", "facts": facts | built.libraries | built.settings}


def _heading(column: str) -> str:
    *words, last = column.split("_")
    unit = _UNITS.get(last)
    return " ".join([*words, f"({unit})" if unit and words else unit or last]).replace("snr", "SNR")


def _shown(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "" if value is None else f"{value:,.10g}" if isinstance(value, float) else str(value)
