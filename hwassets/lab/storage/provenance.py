"""What every materialization records about where and with what it was made."""

import os
import socket
import sys
import uuid
from functools import cache
from importlib import metadata
from pathlib import Path

from hwassets.base.keys import ID_LENGTH

WORKER_VARIABLE = "HWASSETS_WORKER"


def new_id() -> str:
    return uuid.uuid4().hex[:ID_LENGTH]


def host_name() -> str:
    return socket.gethostname()


def worker_name() -> str | None:
    """Set in a cluster's worker, which stores results but leaves publishing to the main host."""
    return os.environ.get(WORKER_VARIABLE)


def library_versions(*names: str) -> dict[str, str]:
    """Returns each library's version, and that of any other build of it that is installed."""
    return {name: _version(name) for name in names} | dict(build for name in names for build in _other_builds(name))


@cache
def _other_builds(name: str) -> list[tuple[str, str]]:
    """Finds the packages that install this one's module under a longer name, as a library's GPU builds do."""
    folders = (folder for entry in sys.path for folder in Path(entry).glob(f"{name}_*.dist-info"))
    packages = map(metadata.PathDistribution, sorted(folders))
    return [
        (package.name.replace("_", "-"), package.version)
        for package in packages
        if f"{name}/__init__.py" in map(str, package.files or ())
    ]


@cache
def _version(name: str) -> str:
    try:
        return metadata.version(name)
    except metadata.PackageNotFoundError:
        return "not installed"
