"""What the domains' commands share with the lab's."""

import math
import shlex
from collections.abc import Callable
from functools import reduce
from pathlib import Path
from typing import Any

import click

from hwassets.base.errors import UsageError

Decorator = Callable[[Any], Any]


class _Seconds(click.FloatRange):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if math.isnan(seconds := super().convert(value, param, ctx)):  # it is outside no range
            self.fail("nan is no number of seconds", param, ctx)
        return seconds


PATH = click.Path(path_type=Path, readable=False)
SECONDS = _Seconds(0, 1e6)

lab_option = click.option(
    "--lab", type=PATH, metavar="DIR", help="The lab's folder. By default $HWASSETS_LAB, else ./lab."
)


def lab_root(folder: Path | None) -> Path | None:
    """`--lab` may stand before the command as well as after it."""
    before: Path | None = click.get_current_context().find_root().params.get("lab")
    return folder or before


def together(*options: Decorator) -> Decorator:
    """Makes one decorator of several options. The help lists them in this order."""
    return lambda command: reduce(lambda decorated, option: option(decorated), reversed(options), command)


power_options = together(
    click.option("--power-command", metavar="'CMD ARG'", default="", help="Prints watts, a number a line."),
    click.option("--baseline-time", type=SECONDS, default=3, help="Seconds of each idle window."),
    click.option("--baseline-delay", type=SECONDS, default=3, help="Seconds of rest before it."),
)


def power_arguments(text: str) -> list[str]:
    """Splits the value of --power-command as a shell would."""
    try:
        return shlex.split(text)
    except ValueError as error:
        raise UsageError(f"--power-command: {error}") from error


class LeanGroup(click.Group):
    """Commands that need no pools of threads or memory, and start faster without. See cli/start_up.py."""
