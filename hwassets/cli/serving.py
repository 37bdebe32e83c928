"""The commands that set a lab up and serve it: init, up and worker."""

import os
import re
import signal
import socket
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from hwassets.base.command_line import PATH
from hwassets.base.errors import UsageError
from hwassets.base.printing import print_err, print_out
from hwassets.cli import options

if TYPE_CHECKING:
    from hwassets.lab.lab import Lab

# This is `python -m dagster`, with each signal also written to a file, whatever handlers Dagster installs.
_DAGSTER = """import os, runpy, signal
signal.set_wakeup_fd(os.open(os.environ[{!r}], os.O_WRONLY | os.O_NONBLOCK))
runpy.run_module("dagster", run_name="__main__")"""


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
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@options.lab
def up(port: int, host: str, lab: Path | None) -> None:
    """Start the Dagster UI and the inbox sensor. Ctrl-C stops them."""
    from hwassets.defs.events import Events
    from hwassets.defs.instance import open_instance
    from hwassets.defs.names import Names
    from hwassets.lab.building.graph import assets_of
    from hwassets.lab.warehouse.publish import publish

    _require_free(host, port)
    opened = options.open_lab(lab, create=True)
    publish(opened)
    with open_instance(opened) as instance, opened.lock("events"):
        Events(instance, opened, Names()).register_partitions(assets_of(opened.catalog))
    if not re.fullmatch(r"localhost|::1|127(\.\d+){3}", host):
        print_err(f"warning: the UI has no login; whoever can reach {host} can start runs and read files as you")
    print_out(f"The UI will be at http://{host}:{port}. Drop files into {opened.paths.inbox}/DEVICE/. Ctrl-C stops it.")
    _become_dagster(opened, host, port)


def _require_free(host: str, port: int) -> None:
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError as error:
        raise UsageError(
            f"port {port} of {host} cannot be used ({error.strerror}); choose another with --port"
        ) from error


def _become_dagster(lab: "Lab", host: str, port: int) -> None:
    from hwassets.defs.instance import dagster_home
    from hwassets.defs.names import SIGNALS_VARIABLE
    from hwassets.lab.paths import LAB_VARIABLE, SHIPPED

    environment = os.environ | {LAB_VARIABLE: str(lab.paths.root), "DAGSTER_HOME": str(dagster_home(lab))}
    signals = lab.paths.cache / "signals"
    signals.write_bytes(b"")
    environment[SIGNALS_VARIABLE] = str(signals)
    arguments = ["dev", "-w", str(SHIPPED / "workspace.yaml"), "-h", host, "-p", str(port), "--log-level", "warning"]
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # if it is ignored, as after `&`, Dagster ignores SIGTERM too
    os.chdir(lab.paths.dagster)  # Dagster imports from the working folder, and reads a .env there
    python = [sys.executable, "-W", "ignore:Function `dev_command`"]
    os.execve(sys.executable, [*python, "-c", _DAGSTER.format(SIGNALS_VARIABLE), *arguments], environment)


@click.command()
@click.option("--device", required=True, metavar="D", help="As in the settings' lists of devices.")
@options.lab
def worker(device: str, lab: Path | None) -> None:
    """Serve a device's measurements on this host, for a lab with [cluster]. Ctrl-C stops it."""
    from hwassets.defs.instance_config import require_extra
    from hwassets.lab.building.hosts import runs_on

    opened = options.open_lab(lab)
    if not (cluster := opened.settings().cluster):
        raise UsageError(f"{opened.paths.settings} has no [cluster] section; one machine needs no worker")
    require_extra()
    from hwassets.defs.cluster.serving import serve

    print_out(f"Serving {device}, on this host's {runs_on(opened, device)}. Ctrl-C stops it.")
    serve(opened, cluster.redis, device)
