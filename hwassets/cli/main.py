"""The hwassets command."""

import importlib
import io
import sys
from collections import UserDict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import click

from hwassets.base.command_line import LeanGroup
from hwassets.base.errors import MEMORY_ADVICE, OUT_OF_MEMORY, HwassetsError, is_disk_full
from hwassets.base.release import __version__, built_in_modules
from hwassets.cli import options
from hwassets.cli.start_up import collect_rarely, start_lean
from hwassets.output.printing import print_err

_MODULES = (
    "sql",
    "demo",
    "exchange",
    "inspection",
    "judging",
    "building",
    "serving",
    "upkeep",
    "renaming",
    "plotting",
    "suites",
)


def _built_in_commands() -> Iterator[click.Command]:
    """Imports the modules one by one, so that a search can stop early. The rest of a domain is not loaded."""
    for module in (*(f"hwassets.cli.{name}" for name in _MODULES), *built_in_modules("commands")):
        commands = [one for one in vars(importlib.import_module(module)).values() if isinstance(one, click.Command)]
        yield from [one for one in commands if isinstance(one, click.Group)] or commands


class _Commands(UserDict[str, click.Command]):
    """Finds the built-in commands when they are asked for."""

    def __missing__(self, name: str) -> click.Command:
        if found := next((command for command in _built_in_commands() if command.name == name), None):
            return found
        raise KeyError(name)

    def __iter__(self) -> Iterator[str]:
        return iter({*self.data, *(command.name or "" for command in _built_in_commands())})

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __contains__(self, name: object) -> bool:
        return any(name == own for own in self)


class _Group(click.Group):
    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        try:
            command: click.Command | None = self.commands[cmd_name]
        except KeyError:
            command = _plugin_commands(ctx).get(cmd_name)
        if command and command.help:
            command.short_help = command.help.strip().splitlines()[0]  # click would cut it at 80 columns
        return command

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted({*self.commands, *_plugin_commands(ctx)})


def _plugin_commands(context: click.Context) -> dict[str, click.Command]:
    from hwassets.lab.folder.paths import LabPaths
    from hwassets.lab.folder.quick_look import may_have_plugins

    if not may_have_plugins(paths := LabPaths(context.params.get("lab"))):
        return {}
    from hwassets.lab.catalog.loading import load_catalog

    return {command.name or "": command for domain in load_catalog(paths).domains for command in domain.commands}


@click.group(
    cls=_Group,
    commands=_Commands(),
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)
@options.lab
@click.version_option(__version__, message="hwassets %(version)s")
def hwassets(lab: Path | None) -> None:
    """The results warehouse of a hardware and ML performance lab."""


def run(arguments: list[str]) -> int:
    """Runs one command, and returns its exit status."""
    try:
        hwassets(arguments, prog_name="hwassets")
    except SystemExit as end:
        return end.code if isinstance(end.code, int) else int(end.code is not None)
    except HwassetsError as error:
        print_err(f"error: {error}")
        return error.exit_code
    except Exception as error:
        if isinstance(error.__cause__, KeyboardInterrupt):  # DuckDB wraps a Ctrl-C that comes during a query
            print_err("Aborted!")
        elif is_disk_full(error):
            print_err(
                "error: the disk has no space left, or is failing. Nothing stored is lost; free some and run this again"
            )
        elif OUT_OF_MEMORY in str(error):
            print_err(f"error: {MEMORY_ADVICE}")
        elif isinstance(error, OSError):
            print_err(f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}")
        else:
            raise
        return 1
    return 0


def main() -> None:
    collect_rarely()
    with suppress(KeyError, IndexError):
        if sys.argv[1] == "ingest" or isinstance(hwassets.commands[sys.argv[1]], LeanGroup):
            start_lean()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name that the locale cannot spell is no reason to fail
    sys.exit(run(sys.argv[1:]))
