"""Gathers what the report shows, and writes it as one file with the scripts in web/."""

import base64
import hashlib
import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import jinja2
from plotly.offline import get_plotlyjs

from hwassets.base.errors import UsageError
from hwassets.base.files import write_whole
from hwassets.base.release import __version__
from hwassets.lab.building.assets import Asset
from hwassets.lab.building.graph import asset_faults, assets_of
from hwassets.lab.building.staleness import Staleness
from hwassets.lab.lab import Lab
from hwassets.lab.storage.entries import now
from hwassets.lab.storage.outdated import outdated_builds
from hwassets.lab.warehouse.publish import published
from hwassets.output.figures import SPELLINGS, UNIT_FAMILIES
from hwassets.output.short_names import LONG_NAME
from hwassets.plugins import ReportSection
from hwassets.regressions.check_outcome import REGRESSION_CHECKS, judge
from hwassets.regressions.comparison import NOISE
from hwassets.regressions.findings import RUN_LABELS, findings
from hwassets.regressions.histories import drawn_series
from hwassets.regressions.names import lab_short_names
from hwassets.regressions.sentences import sentence
from hwassets.report.citations import citation_parts
from hwassets.report.listings import Listing, query_listing
from hwassets.report.parts import Part, fit, packed
from hwassets.report.sections import MAX_PLOTS, plots_of, report_queries, report_sections, report_topics
from hwassets.report.series import DRAWN_FINDINGS, ReportSeries

MAX_BYTES = 14_500_000
_WEB = Path(__file__).with_name("web")
_SCRIPTS = (
    *("data", "figures", "elements", "state", "downloads", "matching", "cells", "tables", "charts", "declared_charts"),
    *("histories", "comparison", "sources", "views", "router"),
)
_ROOM_FOR_THE_REST = 700_000


def write_report(lab: Lab, output: Path | None = None, assets: list[Asset] | None = None) -> Path:
    path = output or lab.paths.reports / "report.html"
    lab.paths.refuse_own_data(path)
    if path.is_dir():
        raise UsageError(f"{path} is a folder; name a file")
    own, library = "\n".join((_WEB / f"{name}.js").read_text("utf-8") for name in _SCRIPTS), get_plotlyjs()
    values = _gather(lab, assets or assets_of(lab), MAX_BYTES - len(library.encode()) - _ROOM_FOR_THE_REST)
    hashes = [base64.b64encode(hashlib.sha256(script.encode()).digest()).decode() for script in (own, library)]
    pages = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_WEB),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = pages.get_template("report.html").render(values, script=own, library=library, hashes=hashes)
    write_whole(path, page.encode(errors="replace"))
    return path


def _gather(lab: Lab, assets: list[Asset], size: int) -> dict[str, Any]:
    seconds = lab.settings().warehouse.query_seconds
    with published(lab) as (database, state):
        verdict, series = judge(lab, database), ReportSeries(database, findings(database))
        staleness = Staleness(lab, assets)
        current = {built.materialization_id: staleness.of_build(built) for built in state.current.values()}
        # Earlier measurements have rows too, and only replaced data can outdate those.
        outdated = outdated_builds(state, state.live_materializations()) | {
            key: reason for key, reason in current.items() if reason
        }
        queried = [
            query_listing(database, file, outdated, seconds) for file in report_queries(lab.catalog, lab.paths).values()
        ]
        series.link(queried)
        listings = {one.name: one for one in (*queried, *series.listings()) if one.rows or one.error}
        names = lab_short_names(database, (v for one in listings.values() for row in one.rows for v in row.values()))
    sections = [one for one in report_sections(lab.catalog) if listings.keys() & set(one.queries)]
    plots = list(_plots(lab, sections, assets, outdated))
    cited = _cited(series, listings, plots)
    histories, n_cut_histories = series.part(), sum(one.is_cut for one in series.histories)
    tables = {name: one.part() for name, one in listings.items()}
    parts = [
        *tables.values(),
        histories,
        *citation_parts(lab, state, cited),
        Part("plots", "hwassets up", plots, len(plots), lambda kept: {"plots": kept}),
        Part("short forms of names", "", list(names.items()), len(names), lambda kept: {"names": kept}),
    ]
    fit(parts, size)
    index = {
        "tables": {name: one.about(len(tables[name].items)) for name, one in listings.items()},
        "sections": [{"title": one.title, "queries": list(one.queries)} for one in sections],
        "why": series.why(),
        "longName": LONG_NAME.pattern,
        "mostPlots": MAX_PLOTS,
        "units": {"families": UNIT_FAMILIES, "spellings": SPELLINGS},
        "noise": NOISE,
        "runLabels": RUN_LABELS,
        "hasAllHistories": len(histories.items) == histories.total and not n_cut_histories,
        "topics": [asdict(one) for one in report_topics(lab.catalog) if listings.keys() & set(one.queries)],
    }
    failed = [pair for pair in verdict.results.items() if pair[1].finding and pair[0].name not in REGRESSION_CHECKS]
    return index | {
        "lab": lab.paths.root.name,
        "made": f"{now():%Y-%m-%d %H:%M} UTC by hwassets {__version__}",
        "n_sources": state.n_live_sources(),
        "verdict": verdict,
        "findings": [
            (one, sentence(one), [its.series_id for its in drawn_series(one)])
            for one in verdict.findings[:DRAWN_FINDINGS]
        ],
        "failed": sorted(failed, key=lambda pair: not pair[0].is_error),
        "faults": list(asset_faults(assets).values()),
        "cut": [part for part in parts if len(part.items) < part.total],
        "n_cut_histories": n_cut_histories,
        "blocks": {"index": packed(index)} | {name: text for part in parts for name, text in part.blocks.items()},
    }


def _plots(
    lab: Lab, sections: Sequence[ReportSection], assets: list[Asset], outdated: Mapping[str, str]
) -> Iterator[dict[str, str | None]]:
    for section in sections:
        for plot in itertools.islice(plots_of(section, lab, {asset.name: asset for asset in assets}), MAX_PLOTS):
            about = {"section": section.title, "caption": plot.caption, "source": plot.source}
            yield about | {"png": base64.b64encode(plot.png).decode(), "outOfDate": outdated.get(plot.source)}


def _cited(series: ReportSeries, listings: Mapping[str, Listing], plots: list[dict[str, Any]]) -> Iterator[str]:
    """Yields the points on both sides of a change first, and the other points of histories last."""
    marked = (
        point for one in series.histories for place, _ in one.marks for point in one.points[place - 1 : place + 1]
    )
    yield from (point.source for point in marked)
    yield from (source for listing in listings.values() for source in listing.sources())
    yield from (plot["source"] for plot in plots)
    yield from (point.source for one in series.histories for point in reversed(one.points))
