"""Starts one of the processes of `hwassets up`. The first argument is `dev`, `web` or `daemon`, and the rest Dagster's.

`dev` is `dagster dev`, which starts the other two and the code server.
"""

import os
import signal
import sys
from typing import TYPE_CHECKING

from hwassets.host.children import die_with_parent

if TYPE_CHECKING:
    from starlette.types import ASGIApp


def main(role: str) -> None:
    if role != "dev":
        die_with_parent()  # after a kill -9, they would serve on without the lab's lock
    from hwassets.defs import internals  # takes seconds, in which the parent may die
    from hwassets.defs.names import SIGNALS_VARIABLE

    if role == "dev":
        # Each signal is also written to this file, whatever handlers Dagster installs.
        signal.set_wakeup_fd(os.open(os.environ[SIGNALS_VARIABLE], os.O_WRONLY | os.O_NONBLOCK))
        itself = [sys.executable, "-m", "hwassets.defs.ui.processes"]
        internals.run_dev(web_server=[*itself, "web"], daemon=[*itself, "daemon"])
    elif role == "web":
        internals.check_launchpad_with(_config_faults)
        internals.run_web_server(_guarded)
    else:
        internals.run_daemon()


def _config_faults(run_config: object) -> dict[tuple[str, ...], str]:
    from hwassets.defs.launchpad import config_faults  # the server needs the lab's code only for this

    return config_faults(run_config)


def _guarded(app: "ASGIApp") -> "ASGIApp":
    """Reads the token from its file. In the environment, it would reach every run and every tool that one starts."""
    import msgspec

    from hwassets.defs.names import ADDRESS_VARIABLE
    from hwassets.defs.ui.address import Address
    from hwassets.defs.ui.guard import Guard, cookie_name
    from hwassets.defs.ui.token_file import read_token
    from hwassets.lab.folder.paths import LabPaths

    paths, address = LabPaths(), msgspec.json.decode(os.environ[ADDRESS_VARIABLE], type=Address)
    return Guard(app, address, read_token(paths), cookie_name(paths))


if __name__ == "__main__":
    main(sys.argv.pop(1))
