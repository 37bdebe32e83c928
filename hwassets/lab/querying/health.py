"""What `status` reports about a lab. Changes nothing."""

from collections import Counter
from functools import partial

import duckdb

from hwassets.base.sql_text import identifier
from hwassets.lab.building.graph import assets_of
from hwassets.lab.folder import snapshots
from hwassets.lab.intake.inbox import Finder
from hwassets.lab.lab import FileSurvey, Lab
from hwassets.lab.querying.checks import all_checks
from hwassets.lab.warehouse.limits import TooSlow, fetch_all, limit_memory, within
from hwassets.lab.warehouse.marts import Mart, lab_marts
from hwassets.lab.warehouse.publish import is_published


def device_summary(lab: Lab) -> list[dict[str, object]]:
    profiles = lab.catalog.device_profiles
    rows: Counter[str | None] = Counter()
    for (_, partition), built in lab.state().current.items():
        rows[partition.device] += built.rows if built.is_imported or built.tables else 0
    return [
        {
            "device": name,
            "kind": row["kind"],
            "arch": row["arch"],
            "product": row[profiles.product_column] if profiles else None,
            "rows": rows[name],
        }
        for name, row in lab.devices().items()
    ]


def settings_for_former_devices(lab: Lab) -> list[str]:
    """Says where hwassets.toml still uses the name that a device had before a rename."""
    state, lines = lab.state(), []
    for old in dict.fromkeys(rename.old for rename in state.renames.of_kind("device")):
        if (new := state.renames.today("device", old)) == old:
            continue
        if old in lab.settings().devices:
            lines.append(f"the settings of the device {old!r} do not apply, since it is now {new!r}; move them there")
        for asset in assets_of(lab):
            if any(partition.device == old for partition in asset.default_partitions(lab)):
                lines.append(f"{asset.name} is still built for {old!r}; name {new!r} instead in hwassets.toml")
    return lines


def troubles(lab: Lab, survey: FileSurvey) -> dict[str, list[str]]:
    """Returns what needs attention, as lines under their headings."""
    state, finder = lab.state(), Finder(lab)
    left = set(finder.departed())
    refused = {path: state.sources[key] for path, key in state.refused_paths.items() if path not in left}
    partial_sources = state.sources_where(lambda one: one.is_live and one.status == "partial")
    without_copy = state.sources_where(lambda one: one.is_live and not one.has_copy)
    refused_later = state.sources_where(lambda one: one.is_live and one.is_refused_later)
    marts = lab_marts(lab)
    failed_checks = _ask_warehouse(lab, marts)
    behind = state.head > 0 and not is_published(lab)
    return {
        "Plugins that did not load": [f"{one.name}: {one.error}" for one in lab.catalog.plugins if one.error],
        "Tables that no loaded domain declares; their rows stay": [table.name for table in lab.undeclared_tables()],
        "Waiting to be ingested": [candidate.name for candidate in finder.unseen()],
        "The manifest": [lack] if (lack := lab.lack_in_manifest(survey)) else [],
        "Refused files": [f"{path}: {source.reading.message}" for path, source in refused.items()],
        "Damaged files; `hwassets sql problems` lists each line": [
            f"{source.added.path}: {source.reading.message}" for source in partial_sources
        ],
        "Sources whose stored copy is lost; their rows stay, and ingesting the file again mends it": [
            source.added.path for source in without_copy
        ],
        "Sources that would be refused now; they keep their earlier rows until you `forget` them": [
            f"{source.added.path}: {source.reading.refused_later}" for source in refused_later
        ],
        "Former names of devices in hwassets.toml": settings_for_former_devices(lab),
        "Failed checks": failed_checks,
        "Broken marts": [f"{mart.file.path}: {mart.error}" for mart in marts if mart.error],
        "Watched folders that do not exist": [str(path) for path in finder.missing_folders()],
        "The warehouse": ["is behind the store or the settings; `hwassets ingest` publishes it"] if behind else [],
        "Snapshots that someone wrote to; they are kept until you delete them": [
            str(snapshot / snapshots.DATABASE)
            for snapshot in snapshots.all_snapshots(lab.paths)
            if snapshots.was_written_to(snapshot)
        ],
    }


def _ask_warehouse(lab: Lab, marts: list[Mart]) -> list[str]:
    """Returns the failed checks, and notes in each of the lab's own marts if it fails on today's rows."""
    current = snapshots.current_snapshot(lab.paths)
    if current is None:
        return []
    if not snapshots.is_of_this_release(current):
        return ["the checks have not run since the upgrade; run `hwassets check`"]
    listed = {"files_are_read"} | ({"plugins_work"} if any(one.error for one in lab.catalog.plugins) else set())
    database, limits = snapshots.open_current(lab.paths), lab.settings().warehouse
    if database is None:
        return ["the checks cannot run, since a client writes to the warehouse or did; run `hwassets check`"]
    with database:
        limit_memory(database, lab.paths, limits.memory_mib)
        for mart in (mart for mart in marts if mart.named and not mart.error and not mart.file.shipped):
            every_value = f"SELECT count(COLUMNS(*)) FROM {identifier(mart.name)}"
            try:
                within(limits.query_seconds, database, partial(fetch_all, database, every_value))
            except duckdb.CatalogException:
                continue  # not published yet
            except (duckdb.Error, TooSlow) as error:
                mart.error = str(error).splitlines()[0]
        checks = [check for check in all_checks(lab) if check.name not in listed]
        findings = {check.name: check.evaluate(lab, database).finding for check in checks}
    return [f"{name}: {finding}" for name, finding in findings.items() if finding]
