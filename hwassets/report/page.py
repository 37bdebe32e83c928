"""Gathers the report's tables, plots and sources, and writes the page."""

import base64
import itertools
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb
import jinja2
from duckdb import DuckDBPyConnection

from hwassets.base.errors import HwassetsError, UsageError
from hwassets.base.files import write_whole
from hwassets.base.release import __version__
from hwassets.lab.building.assets import Asset
from hwassets.lab.building.graph import asset_faults, assets_of
from hwassets.lab.building.outdated import outdated_builds
from hwassets.lab.building.staleness import Staleness
from hwassets.lab.lab import Lab
from hwassets.lab.querying.checks import check_results, tally_of
from hwassets.lab.querying.lineage import files_behind
from hwassets.lab.querying.queries import rows_of, select
from hwassets.lab.sql_files import SqlFile
from hwassets.lab.storage.entries import now
from hwassets.lab.storage.state import State
from hwassets.lab.warehouse.limits import within
from hwassets.lab.warehouse.marts import summary_of
from hwassets.lab.warehouse.publish import published
from hwassets.regressions.findings import findings
from hwassets.regressions.gate import count_series
from hwassets.regressions.sentences import sentence
from hwassets.report.sections import ATTENTION_QUERIES, MAX_PLOTS, plots_of, report_queries, report_sections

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
    error: str | None = None
    """Why a plugin's query cannot run."""

    def is_number(self, column: str) -> bool:
        return any(type(row[column]) in (int, float) for row in self.rows)


def write_report(lab: Lab, output: Path | None = None, assets: list[Asset] | None = None) -> Path:
    path = output or lab.paths.reports / "report.html"
    if path.is_dir() or lab.paths.is_own_data(path):
        raise UsageError(f"{path} is a folder, or part of the lab's own data; write the report elsewhere")
    values = _gather(lab, assets or assets_of(lab.catalog))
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


def _gather(lab: Lab, assets: list[Asset]) -> dict[str, Any]:
    declared, seconds = report_sections(lab.catalog), lab.settings().warehouse.query_seconds
    with published(lab) as (database, state):
        results = check_results(lab, database)
        failed, tally = {c: r.finding for c, r in results.items() if r.finding}, tally_of(results)
        series, outdated = count_series(database), Staleness(lab, assets).by_id() | outdated_builds(state)
        changes = {one.change_id: sentence(one) for one in findings(database, only_failing=True)}
        found = {
            name: _listing(database, file, outdated, seconds) for name, file in report_queries(lab.catalog).items()
        }
    regressions, problems = (found[name] for name in ATTENTION_QUERIES)
    by_name = {asset.name: asset for asset in assets}
    sections: list[dict[str, Any]] = [
        {
            "title": section.title,
            "listings": listings,
            "plots": list(itertools.islice(plots_of(section, lab, by_name), MAX_PLOTS)),
        }
        for section in declared
        if (listings := [found[name] for name in section.queries if found[name].rows or found[name].error])
    ]
    listings = [regressions, *(listing for section in sections for listing in section["listings"])]
    cited = [row.get(column) for listing in listings for row in listing.rows for column in _SOURCE_COLUMNS]
    cited += [plot.source for section in sections for plot in section["plots"]]
    named = dict.fromkeys(str(source).partition(":")[0] for source in cited if source)
    keys = [key for key in named if key in state.sources or key in state.materializations]
    return {
        "lab": lab.paths.root.name,
        "made": f"{now():%Y-%m-%d %H:%M} UTC by hwassets {__version__}",
        "n_sources": len(state.live_sources()),
        "n_judged": series.judged,
        "n_unjudged": series.unjudged,
        "tally": tally,
        "failed": sorted(failed.items(), key=lambda pair: not pair[0].is_error),
        "outdated": outdated,
        "faults": list(asset_faults(assets).values()),
        "changes": changes,
        "regressions": regressions,
        "problems": problems,
        "sections": sections,
        "source_columns": _SOURCE_COLUMNS,
        "numbers": {key: number for number, key in enumerate(keys, 1)},
        "sources": [_citation(state, key) for key in keys],
    }


def _listing(database: DuckDBPyConnection, file: SqlFile, outdated: dict[str, str], seconds: float) -> Listing:
    def first_rows() -> tuple[list[dict[str, Any]], int]:
        found = rows_of(select(database, file.text))
        rows = list(itertools.islice(found, _MAX_ROWS))
        return rows, len(rows) + sum(1 for _ in found)

    try:
        rows, total = first_rows() if file.shipped else within(seconds, database, first_rows)
    except (duckdb.Error, HwassetsError) as error:
        if file.shipped:
            raise
        return Listing(file.name, file.description, [], [], 0, f"{file.path}: {summary_of(error)}")
    for row in rows:
        row["out_of_date"] = row.get("out_of_date") or outdated.get(str(row.get("source")))
    names = dict.fromkeys(
        ["out_of_date", *(name for row in rows for name in row)]
    )  # first, so that it is in view beside the figures
    columns = [column for column in names if any(row[column] is not None for row in rows)]
    return Listing(file.name, file.description, columns, rows, total)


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
    return {"id": key, "what": f"{built.asset} [{built.partition}]", "facts": facts | built.libraries | built.settings}


def _heading(column: str) -> str:
    *words, last = column.split("_")
    unit = _UNITS.get(last)
    return " ".join([*words, f"({unit})" if unit and words else unit or last]).replace("snr", "SNR")


def _shown(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "" if value is None else f"{value:,.10g}" if isinstance(value, float) else str(value)
