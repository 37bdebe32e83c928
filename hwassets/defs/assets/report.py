"""The report, as an asset that is built on request."""

from collections.abc import Iterator
from typing import Any

import dagster as dg

from hwassets.defs import internals
from hwassets.defs.assets.deployment import Deployment
from hwassets.defs.names import REPORT
from hwassets.lab.building.reporter import Reporter
from hwassets.lab.lab import Lab
from hwassets.lab.warehouse.marts import relations_read
from hwassets.lab.warehouse.publish import wanted_revision
from hwassets.report.sections import report_queries, report_sections


def report_asset(deployment: Deployment) -> dg.AssetsDefinition:
    catalog, marts = deployment.catalog, deployment.marts
    read = relations_read(*(query.text for query in report_queries(catalog).values()))
    deps = {writer for name in read for writer in marts.writers.get(name, ())}
    deps.update(asset for section in report_sections(catalog) for asset, _ in section.plots)
    description = "One HTML file that works offline, at reports/report.html. It is written only when you ask for it."
    spec = deployment.spec(REPORT, "lab", sorted(deps & marts.asset_names), description=description, kinds={"html"})

    @deployment.step(REPORT, [spec])
    def report(context: dg.AssetExecutionContext, lab: Lab, reporter: Reporter) -> Iterator[Any]:
        from hwassets.report.page import write_report

        yield from deployment.end_step(context, lab, reporter)
        revision = wanted_revision(lab)
        path = write_report(lab, assets=deployment.assets)
        tags = internals.version_tags(revision, revision, (dep.asset_key for dep in spec.deps))
        yield dg.MaterializeResult(asset_key=spec.key, metadata={"path": dg.MetadataValue.path(path)}, tags=tags)

    return report
