"""The report's sections and topics, as the domains declare them, and their plots."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from hwassets.lab.building.assets import Asset, Png
from hwassets.lab.folder.paths import LabPaths
from hwassets.lab.folder.sql_files import SqlFile, sql_files
from hwassets.lab.lab import Lab
from hwassets.plugins import ReportSection, ReportTopic
from hwassets.plugins.catalog import Catalog

MAX_PLOTS = 6
_ATTENTION_QUERIES = ("worst_regressions", "problems")


@dataclass(frozen=True)
class Plot:
    caption: str
    png: bytes
    source: str


def report_sections(catalog: Catalog) -> list[ReportSection]:
    domains = sorted(catalog.domains, key=lambda domain: domain.name)
    return sorted((section for domain in domains for section in domain.report), key=lambda section: section.position)


def report_topics(catalog: Catalog) -> list[ReportTopic]:
    return [topic for domain in sorted(catalog.domains, key=lambda domain: domain.name) for topic in domain.topics]


def report_queries(catalog: Catalog, paths: LabPaths | None = None) -> dict[str, SqlFile]:
    """With `paths`, a lab's own query replaces one of its name."""
    parts: list[ReportSection | ReportTopic] = [*report_sections(catalog), *report_topics(catalog)]
    shown = {*_ATTENTION_QUERIES, *(name for part in parts for name in part.queries)}
    return {file.name: file for file in sql_files("queries", catalog, paths) if file.name in shown}


def plots_of(section: ReportSection, lab: Lab, assets: Mapping[str, Asset]) -> Iterator[Plot]:
    """Yields the newest partitions' plots first."""
    wanted = [(built, name) for asset, name in section.plots for built in lab.state().partitions(asset).values()]
    for built, name in sorted(wanted, key=lambda pair: pair[0].at, reverse=True):
        caption, asset = f"{name.replace('_', ' ')}: {built.partition}", assets.get(built.asset)
        if name in built.artifacts:
            yield Plot(caption, lab.store.verified(built.artifacts[name]).read_bytes(), built.materialization_id)
        elif asset and built.rows and isinstance(drawn := asset.details(lab, built).get(name), Png):
            yield Plot(caption, drawn.data, built.materialization_id)
