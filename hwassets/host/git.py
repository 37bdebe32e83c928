"""Runs git. A user's clone is only asked: it is never changed, and nothing is fetched into it."""

import os
from collections.abc import Sequence
from contextvars import Context
from pathlib import Path

from hwassets.host.tools import run_tool

_TIME_LIMIT_S = 60
_COPYING_LIMIT_S = 3600
_OF_ANOTHER_REPOSITORY = (
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_CONFIG",
    "GIT_DIR",
    "GIT_GRAFT_FILE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_QUARANTINE_PATH",
    "GIT_REPLACE_REF_BASE",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
)
"""A git hook inherits these, and git would follow them instead of the folder."""
_ONLY_READ = {
    "GIT_OPTIONAL_LOCKS": "0",  # `status` would rewrite the index
    "GIT_NO_LAZY_FETCH": "1",  # a partial clone would fetch what it lacks
    "GIT_ALLOW_PROTOCOL": "",  # the same, for a git too old for that variable
}
_NO_OTHER_PROGRAMS = ("-c", "core.fsmonitor=", "-c", "log.showSignature=false")


def git(folder: Path, *arguments: str, stdin: str = "") -> str:
    """Runs git in the folder, and returns what it printed. Raises HwassetsError if it fails or is not installed."""
    return _run(folder, arguments, _ONLY_READ, _TIME_LIMIT_S, stdin)


def git_in_own_clone(folder: Path, *arguments: str) -> str:
    """The same for a clone that hwassets made, where git may write and fetch. It never asks for a password."""
    return _run(folder, arguments, {"GIT_TERMINAL_PROMPT": "0"}, _COPYING_LIMIT_S)


def _run(folder: Path, arguments: Sequence[str], variables: dict[str, str], seconds: float, stdin: str = "") -> str:
    inherited = {name: value for name, value in os.environ.items() if name not in _OF_ANOTHER_REPOSITORY}
    command = ["git", "-C", str(folder), *_NO_OTHER_PROGRAMS, *arguments]
    # An empty context keeps git's answers out of the log of a Dagster run.
    output = Context().run(run_tool, command, seconds, inherited | variables, stdin.encode(errors="replace"))
    return output.decode(errors="replace")
