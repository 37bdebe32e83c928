"""A lab's Dagster instance, which the command line and the UI share."""

import os
import shutil
import stat
from contextlib import suppress
from pathlib import Path

import dagster as dg

from hwassets.base.errors import HwassetsError
from hwassets.base.files import write_whole
from hwassets.base.keys import fingerprint
from hwassets.defs import internals
from hwassets.defs.instance.config import dagster_yaml, require_extra
from hwassets.lab.lab import Lab


def dagster_home(lab: Lab) -> Path:
    """The lab's dagster/ folder, through a link if its path has characters that Dagster would take for a pattern.

    Dagster globs for dagster.yaml, and silently runs without it, telemetry on, if the glob finds nothing.
    """
    home = lab.paths.dagster
    home.mkdir(exist_ok=True)
    if not set("[]*%#").intersection(str(home)):
        return home
    link = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "hwassets" / fingerprint(str(home))
    link.parent.mkdir(parents=True, exist_ok=True)
    with suppress(FileExistsError):
        link.symlink_to(home)
    return link


def open_instance(lab: Lab) -> dg.DagsterInstance:
    home = dagster_home(lab)
    cluster = lab.settings().cluster
    if cluster:
        _require_postgres(cluster.postgres)
    unfinished, config = home / ".creating", home / "dagster.yaml"
    # Dagster's first start is not safe against a second process, nor against being killed.
    with lab.lock("dagster"):
        shipped = dagster_yaml(lab).encode()
        own = config.read_bytes() if config.exists() else None
        if own is None or (own != shipped and own.splitlines()[:1] == shipped.splitlines()[:1]):
            write_whole(config, shipped)
        if unfinished.exists():
            for folder in ("history", "schedules"):
                shutil.rmtree(home / folder, ignore_errors=True)
        if not (home / "history").exists():
            unfinished.touch()
        instance = internals.load_instance(home)
        unfinished.unlink(missing_ok=True)
        share_databases(lab)
    return instance


def share_databases(lab: Lab) -> None:
    """In a shared lab, lets the group write to Dagster's databases. SQLite makes them for their owner alone."""
    if lab.paths.is_shared():
        own = (
            [f"history/runs/{lab.dagster_run_id}.db*"]
            if lab.dagster_run_id
            else ["history/*.db*", "history/runs/*.db*", "schedules/*.db*"]
        )
        for path in (path for pattern in own for path in lab.paths.dagster.glob(pattern)):
            with suppress(OSError):  # it is another user's, or a log that has just gone
                if not (mode := path.stat().st_mode) & stat.S_IWGRP:
                    path.chmod(mode | stat.S_IWGRP)


def _require_postgres(url: str) -> None:
    """Fails at once if PostgreSQL is down. Dagster would try for a minute, and end in a traceback."""
    require_extra()
    import psycopg2

    try:
        psycopg2.connect(url, connect_timeout=10).close()
    except psycopg2.Error as error:
        raise HwassetsError(f"PostgreSQL at {url} cannot be used: {' '.join(str(error).split())}") from error
