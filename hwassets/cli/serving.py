"""The commands that set a lab up and serve it: init, up and worker."""

import socket
from pathlib import Path

import click

from hwassets.base.command_line import PATH
from hwassets.base.errors import UsageError
from hwassets.cli import options
from hwassets.output.printing import print_out, print_warning


@click.command()
@click.argument("folder", required=False, type=PATH, metavar="[DIR]")
@options.lab
def init(folder: Path | None, lab: Path | None) -> None:
    """Create a lab. An existing one is left as it is."""
    from hwassets.lab.warehouse.publish import publish

    opened = options.open_lab(folder or lab, create=True)
    publish(opened)
    paths = opened.paths
    print_out(f"The lab is at {paths.root}, with its settings in {paths.settings.name}.")
    print_out(f"Drop files into {paths.inbox}/DEVICE/, then run `hwassets up` or `hwassets ingest`.")


@click.command()
@click.option("--port", type=click.IntRange(1, 65535), default=3000, show_default=True, help="The UI's port.")
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on; 0.0.0.0 for a team.")
@click.option(
    "--allow-host", multiple=True, metavar="NAME", help="Another name of this machine to answer to; repeat it."
)
@options.lab
def up(port: int, host: str, allow_host: tuple[str, ...], lab: Path | None) -> None:
    """Start the Dagster UI, the inbox sensor and any schedules. Ctrl-C stops them.

    Open the link that it prints: it holds the lab's token. To renew that, delete .ui-token in the lab and start again.
    """
    from hwassets.defs.automation import check_automation
    from hwassets.defs.events.partition_events import PartitionEvents
    from hwassets.defs.events.standing import Standings
    from hwassets.defs.instance.opening import open_instance
    from hwassets.defs.names import Names
    from hwassets.defs.ui.address import Address
    from hwassets.defs.ui.launch import become_dagster
    from hwassets.defs.ui.server_lock import only_server
    from hwassets.defs.ui.token_file import ensure_token
    from hwassets.lab.building.graph import assets_of
    from hwassets.lab.warehouse.publish import publish

    address = Address(host, port, tuple(map(_host_name, allow_host)))
    opened = options.open_lab(lab, create=True)
    with only_server(opened.paths, address.url):
        _require_free(host, port)
        token = ensure_token(opened.paths, print_warning)
        publish(opened)
        with open_instance(opened) as instance, opened.lock("events"):
            check_automation(opened)
            PartitionEvents(instance, Standings(opened, assets_of(opened), Names())).register()
        if not address.is_loopback:
            print_warning("the UI is plain HTTP, so whoever can watch this network can read its token")
        print_out(f"The UI will be at {address.url}/?token={token}")
        print_out(f"Drop files into {opened.paths.inbox}/DEVICE/. Ctrl-C stops it.")
        become_dagster(opened, address)


def _host_name(text: str) -> str:
    from hwassets.defs.ui.address import name_in

    if not (name := name_in(text)):
        raise UsageError(f"--allow-host takes one name, such as perf.example.org, and not {text!r}")
    return name


def _require_free(host: str, port: int) -> None:
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError as error:
        raise UsageError(
            f"port {port} of {host} cannot be used ({error.strerror}); choose another with --port"
        ) from error


@click.command()
@click.option("--device", required=True, metavar="D", help="As in the settings' lists of devices.")
@options.lab
def worker(device: str, lab: Path | None) -> None:
    """Serve a device's measurements on this host, for a lab with [cluster]. Ctrl-C stops it."""
    from hwassets.defs.instance.config import require_extra
    from hwassets.lab.building.hosts import runs_on

    opened = options.open_lab(lab)
    if not (cluster := opened.settings().cluster):
        raise UsageError(f"{opened.paths.settings} has no [cluster] section; one machine needs no worker")
    require_extra()
    from hwassets.defs.cluster.serving import serve

    print_out(f"Serving {device}, on this host's {runs_on(opened, device)}. Ctrl-C stops it.")
    serve(opened, cluster.redis, device)
