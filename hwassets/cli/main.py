"""The hwassets command."""

import importlib
import io
import re
import sys
from contextlib import suppress
from pathlib import Path

import click

from hwassets.base.command_line import LeanGroup
from hwassets.base.errors import HwassetsError
from hwassets.base.printing import print_err
from hwassets.base.release import __version__, built_in_modules
from hwassets.cli import demo, inspection, judging, options, runs, serving, sql, upkeep
from hwassets.cli.lean_start import collect_rarely, start_lean

_NO_SPACE = re.compile("No space left on device|Disk quota exceeded|database or disk is full|disk I/O error")


class _Commands(dict[str, click.Command]):
    """Imports a built-in domain's commands when they are first asked for, without loading the rest of any domain."""

    def __missing__(self, name: str) -> click.Command:
        if (module := f"hwassets.{name}.commands") not in built_in_modules("commands"):
            raise KeyError(name)
        command: click.Command = getattr(importlib.import_module(module), name)
        return command


class _Group(click.Group):
    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        try:
            command: click.Command | None = self.commands[cmd_name]
        except KeyError:
            command = _domain_commands(ctx).get(cmd_name)
        if command and command.help:
            command.short_help = command.help.strip().splitlines()[0]  # click would cut it at 80 columns
        return command

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted({*self.commands, *_domain_commands(ctx)})


def _domain_commands(context: click.Context) -> dict[str, click.Command]:
    from hwassets.lab.catalog import load_catalog
    from hwassets.lab.paths import LabPaths

    domains = load_catalog(LabPaths(context.params.get("lab"))).domains
    return {command.name or "": command for domain in domains for command in domain.commands}


@click.group(
    cls=_Group,
    commands=_Commands(),
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)
@options.lab
@click.version_option(__version__, message="hwassets %(version)s")
def hwassets(lab: Path | None) -> None:
    """The results warehouse of a hardware and ML performance lab."""


for _module in (demo, inspection, judging, runs, serving, sql, upkeep):
    for _command in vars(_module).values():
        if isinstance(_command, click.Command):
            hwassets.add_command(_command)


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
        if _is_disk_full(error):
            print_err(
                "error: the disk has no space left, or is failing. Nothing stored is lost; free some and run this again"
            )
        elif isinstance(error, OSError):
            print_err(f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}")
        else:
            raise
        return 1
    return 0


def _is_disk_full(error: BaseException | None) -> bool:
    """Whether the disk is full. SQLite, DuckDB and Arrow each have their own error, which Dagster may wrap."""
    return error is not None and (bool(_NO_SPACE.search(str(error))) or _is_disk_full(error.__context__))


def main() -> None:
    collect_rarely()
    with suppress(KeyError, IndexError):
        if isinstance(hwassets.commands[sys.argv[1]], LeanGroup):
            start_lean()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name that the locale cannot spell is no reason to fail
    sys.exit(run(sys.argv[1:]))
