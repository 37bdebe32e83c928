"""What every materialization records about where and with what it was made."""

import os
import socket
import uuid
from functools import cache
from importlib import metadata

from hwassets.base.keys import ID_LENGTH

WORKER_VARIABLE = "HWASSETS_WORKER"


def new_id() -> str:
    return uuid.uuid4().hex[:ID_LENGTH]


def host_name() -> str:
    return socket.gethostname()


def worker_name() -> str | None:
    """Set in a cluster's worker, which commits but leaves publishing to the main host."""
    return os.environ.get(WORKER_VARIABLE)


def library_versions(*names: str) -> dict[str, str]:
    return {name: _version(name) for name in names}


@cache
def _version(name: str) -> str:
    try:
        return metadata.version(name)
    except metadata.PackageNotFoundError:
        return "not installed"
