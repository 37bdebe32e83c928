"""The commands that show a lab: status and lineage."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from hwassets.cli import options
from hwassets.output.printing import counted, for_devices, print_out, print_table

if TYPE_CHECKING:
    from hwassets.lab.folder.settings import ClusterSettings
    from hwassets.lab.querying.lineage import Node
    from hwassets.lab.storage.entries import Materialized
    from hwassets.lab.storage.sources import Source

_LISTED = 20


@click.command()
@options.lab
def status(lab: Path | None) -> None:
    """Show the devices, and whatever needs attention."""
    from hwassets.lab.building.graph import asset_faults, assets_of
    from hwassets.lab.building.hosts import is_elsewhere
    from hwassets.lab.building.staleness import Staleness
    from hwassets.lab.querying.health import device_summary, troubles

    opened = options.open_lab(lab)
    opened.check_manifest()
    print_out(f"Lab {opened.paths.root}: {counted(opened.state().n_live_sources(), 'source')}")
    if devices := device_summary(opened):
        print_out("\nDevices")
        print_table(list(devices[0]), (["-" if v is None else v for v in row.values()] for row in devices), "  ")
    assets = assets_of(opened)
    print_out("\nThis host")
    for line in dict.fromkeys(line for asset in assets for line in asset.about_host(opened)):
        print_out(f"  {line}")
    if cluster := opened.settings().cluster:
        measured = {
            partition.device
            for asset in assets
            if asset.measures and not asset.adds_sources
            for partition in asset.default_partitions(opened)
            if not is_elsewhere(opened, partition.device)
        }
        print_out("\nWorkers\n" + "\n".join(f"  {line}" for line in _workers(cluster, sorted(filter(None, measured)))))
    survey = opened.survey_files()
    staleness = Staleness(opened, assets, survey)
    stale = [
        f"{asset.name} [{partition}]: {why.reason}"
        for asset in assets
        for partition, why in staleness.why_stale(asset, asset.default_partitions(opened)).items()
    ]
    sections = {"Out of date; `hwassets materialize` builds them": stale} | troubles(opened, survey)
    sections["Assets of plugins that fail"] = list(asset_faults(assets).values())
    for title, lines in sections.items():
        if lines:
            print_out(f"\n{title}")
            more = [f"and {len(lines) - _LISTED:,} more"] if len(lines) > _LISTED else []
            print_out("\n".join(f"  {line}" for line in lines[:_LISTED] + more))
    if not any(sections.values()):
        print_out("\nEverything is up to date.")


def _workers(cluster: "ClusterSettings", devices: list[str]) -> list[str]:
    from hwassets.base.errors import HwassetsError
    from hwassets.defs.instance.config import require_extra

    require_extra()
    from hwassets.defs.cluster.workers import live_workers

    try:
        workers = live_workers(cluster.redis)
    except HwassetsError as error:
        return [str(error)]
    lacking = [device for device in devices if device not in {worker.device for worker in workers}]
    lines = [f"{worker.device} is served by {worker.name}" for worker in workers]
    return lines + [f"{device} has no worker; run `hwassets worker` for it on its host" for device in lacking] or [
        "none"
    ]


@click.command()
@click.argument("target", metavar="X")
@options.partitions
@options.lab
def lineage(target: str, device: str | None, config: str | None, lab: Path | None) -> None:
    """Show what a partition or a source was built from, and what is built on it.

    X is an asset, table or mart, ASSET/DEVICE/CONFIG, a source's path or id, or a run's name.
    """
    from hwassets.lab.querying.lineage import above, below, find_subjects, views_over

    opened = options.open_lab(lab)
    state = opened.state()
    for index, item in enumerate(find_subjects(opened, state, target, device, config)):
        print_out(("\n" if index else "") + describe(item))
        for title, nodes in (("built from", above(state, item)), ("built on it", below(state, item))):
            if nodes:
                print_out(f"  {title}:")
                print_out("\n".join(_tree(nodes, "  ")))
        if views := views_over(opened, item):
            print_out(f"  read by the views: {', '.join(views)}")


def describe(item: "Source | Materialized") -> str:
    from hwassets.lab.storage.sources import Source

    if isinstance(item, Source):
        facts = f"{item.reading.status}, {counted(item.rows, 'row')}{for_devices(item.devices)}"
        return f"source {item.source_id} {item.added.path} ({facts})"
    libraries = ", ".join(f"{name} {version}" for name, version in item.libraries.items())
    where = f"by the worker {item.worker}" if item.worker else f"on {item.host}"
    facts = f"{counted(item.rows, 'row')}, {item.at:%Y-%m-%d %H:%M} UTC {where}{libraries and f'; {libraries}'}"
    return f"{item.asset} [{item.partition}] {item.materialization_id} ({facts})"


def _tree(nodes: "list[Node]", indent: str) -> Iterator[str]:
    for node in nodes:
        last = node is nodes[-1]
        yield f"{indent}{'└─' if last else '├─'} {describe(node.item)}"
        yield from _tree(node.children, indent + ("   " if last else "│  "))
