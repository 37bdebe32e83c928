"""The rules that a plugin's declaration must meet, so that it cannot break the lab or another domain."""

import graphlib
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path

from hwassets.base import tables
from hwassets.base.errors import HwassetsError
from hwassets.base.tables import Table
from hwassets.lab.catalog.tables import all_tables
from hwassets.lab.folder.settings import Settings
from hwassets.lab.folder.sql_files import KINDS, domain_sql, sql_files
from hwassets.lab.storage.devices import devices_table
from hwassets.plugins import SHARED_PLOTS, Domain, ReportSection, ReportTopic
from hwassets.plugins.catalog import Catalog

LAB_ASSETS = ("sources", "devices", "report", "shipped_marts")
"""The names that the lab itself uses in Dagster's graph."""
_LAB_JOBS = ("ingest", "accept", "bisect", "follow", "collect_jobs")
_FILLED_BY_THE_LAB = {
    column.name: column.type
    for column in (
        *(tables.DEVICE, tables.CONFIG, tables.RUN_ID, tables.MEASURED_AT, tables.ORIGIN, tables.LABELS),
        *(tables.SOURCE_ID, tables.SOURCE_LINE, tables.MATERIALIZATION_ID, tables.OUT_OF_DATE),
    )
}


def check_plugin(domain: Domain, others: Catalog) -> None:
    """Raises HwassetsError with the first rule that the domain breaks."""
    known, together = all_tables(others), Catalog((*others.domains, domain), others.plugins)
    new_tables = [table for table in domain.all_tables if table not in known]
    relations = [table.name for table in known] + [file.name for file in sql_files("marts", others)]
    assets = [name for other in others.domains for name in _asset_names(other)]
    _require_new("domain", [domain.name], [other.name for other in others.domains])
    _require_new("reader", [reader.kind for reader in domain.readers], [reader.kind for reader in others.readers])
    _require_new("table", [table.name for table in new_tables], relations)
    _check_sql(domain, others, [*relations, *assets, *LAB_ASSETS, *(table.name for table in new_tables)])
    marts = [file.name for file in sql_files("marts", together)]
    _require_new("asset", _asset_names(domain), [*assets, *marts, *LAB_ASSETS])
    sections = [*Settings.model_fields, *(name for name, _, _ in others.sections)]
    _require_new("section of settings", [name for name, _, _ in domain.settings], sections)
    for _, model, _ in domain.settings:
        model()  # every key needs a default
    if domain.device_profiles or domain.publish_hook or domain.stated_assets is not Domain.stated_assets:
        raise HwassetsError("only a built-in domain can have device_profiles, stated_assets or a publish_hook")
    for table in new_tables:
        _check_table(table, devices_table(others))
    for reader in domain.readers:
        _require_type(f"the version of its reader {reader.kind}", reader.version, int)
        _require_columns(reader.tables, ["source_id"], f"the reader {reader.kind} writes it")
    _check_assets(domain, together)
    _check_jobs(domain, others)


def _asset_names(domain: Domain) -> list[str]:
    return [name for asset in domain.assets for name in (asset.name, asset.files_asset()) if name]


def _require_new(kind: str, names: Iterable[str], taken: Iterable[str]) -> None:
    counts = Counter(names)
    for name in counts:
        if not re.fullmatch(r"[a-z_][a-z0-9_]*", name):
            raise HwassetsError(f"the name of its {kind} {name!r} may have only a-z, 0-9 and _")
    if clashes := [name for name, count in counts.items() if count > 1] + [name for name in taken if name in counts]:
        raise HwassetsError(f"the name of its {kind} {clashes[0]!r} is taken")


def _require_type(what: str, value: object, wanted: type) -> None:
    if not isinstance(value, wanted):
        raise HwassetsError(f"{what} must be of type {wanted.__name__}, and is {value!r}")


def _require_columns(written: Iterable[Table], names: Iterable[str], why: str) -> None:
    for table in written:
        if missing := [name for name in names if name not in table.names]:
            raise HwassetsError(f"its table {table.name} needs the column {missing[0].upper()}, since {why}")


def _check_table(table: Table, devices: Table) -> None:
    if len({name.lower() for name in table.names}) < len(table.names) or not table.names:
        raise HwassetsError(f"its table {table.name} has a column twice, or none")
    for column in table.columns:
        if (wanted := _FILLED_BY_THE_LAB.get(column.name, column.type)) != column.type:
            raise HwassetsError(
                f"{table.name}.{column.name} is filled by the lab, and must have the type {wanted.name}"
            )
        if column.from_device and (column.name not in devices.names or "device" not in table.names):
            raise HwassetsError(f"{table.name}.{column.name} cannot be taken from `devices`")


def _check_sql(domain: Domain, others: Catalog, taken_by_marts: list[str]) -> None:
    if isinstance(domain.sql, Path) and not domain.sql.is_dir():
        raise HwassetsError(f"its SQL folder {domain.sql} does not exist")
    for key in domain.sql if isinstance(domain.sql, Mapping) else ():
        if key != "measurements" and key.rpartition("/")[0] not in KINDS:
            raise HwassetsError(
                f"its SQL has the key {key!r}; use measurements, marts/NAME, checks/NAME or queries/NAME"
            )
    for kind, noun in zip(KINDS, ("mart", "check", "query"), strict=True):
        taken = taken_by_marts if kind == "marts" else [file.name for file in sql_files(kind, others)]
        _require_new(noun, [file.name for file in domain_sql(domain, kind)], taken)
    queries = {file.name for file in (*sql_files("queries", others), *domain_sql(domain, "queries"))}
    parts: list[ReportSection | ReportTopic] = [*domain.report, *domain.topics]
    if unknown := [name for part in parts for name in part.queries if name not in queries]:
        raise HwassetsError(f"its report names the query {unknown[0]!r}, which does not exist")
    if unknown := [plot.query for plot in domain.plots if plot.query not in queries]:
        raise HwassetsError(f"its plot names the query {unknown[0]!r}, which does not exist")
    taken = [*SHARED_PLOTS, *(plot.name for other in others.domains for plot in other.plots)]
    _require_new("plot", [plot.name for plot in domain.plots], taken)


def _check_jobs(domain: Domain, others: Catalog) -> None:
    taken = [*LAB_ASSETS, *_LAB_JOBS, *(job.name for other in others.domains for job in other.jobs)]
    taken += [name for one in (*others.domains, domain) for name in _asset_names(one)]
    _require_new("job", [job.name for job in domain.jobs], taken)
    by_config = {asset.name for asset in domain.assets if tuple(asset.scheme.dimensions) == ("config",)}
    if wrong := [job.name for job in domain.jobs if job.asset not in by_config]:
        raise HwassetsError(f"its job {wrong[0]} must start from one of its assets that is partitioned by config alone")


def _check_assets(domain: Domain, catalog: Catalog) -> None:
    assets = [asset(catalog) for asset in domain.assets]
    known = {name for other in catalog.domains for name in _asset_names(other)}
    for section in domain.report:
        _require_type("the position of its report section", section.position, int)
        if wrong := [plot for plot in section.plots if len(plot) != 2 or plot[0] not in known]:
            raise HwassetsError(f"its report's plot {wrong[0]!r} is not a pair of an asset's name and a plot's")
    for asset in assets:
        for name in ("code_version", "description"):
            _require_type(f"the {name} of its asset {asset.name}", getattr(asset, name), str)
        _require_new("partition scheme", {asset.scheme.name, asset.scheme.group}, ())
        if not asset.scheme.dimensions or not {"device", "config"}.issuperset(asset.scheme.dimensions):
            raise HwassetsError(f"its asset {asset.name} must be partitioned by device, config or both")
        if unknown := [name for name in asset.deps if name not in known]:
            raise HwassetsError(
                f"its asset {asset.name} depends on {unknown[0]!r}, which is no partitioned asset "
                "of its own, of hwassets, or of a plugin that is listed before it"
            )
        _require_columns(asset.tables[:1], asset.scheme.dimensions, f"{asset.name} is partitioned by that")
        if not (feed := asset.feed()):
            _require_columns(asset.tables, ["materialization_id"], f"{asset.name} computes it")
        elif "device" in feed.tables[0].names and "device" not in asset.scheme.dimensions:
            raise HwassetsError(
                f"its asset {asset.name} must be partitioned by device, since its table has that column"
            )
    try:
        graphlib.TopologicalSorter({asset.name: asset.deps for asset in assets}).prepare()
    except graphlib.CycleError as error:
        raise HwassetsError(f"its assets depend on each other in a cycle: {', '.join(error.args[1])}") from None
