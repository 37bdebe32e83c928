"""The hwassets command."""

import io
import re
import sys
from pathlib import Path

import click

from hwassets.base.errors import HwassetsError
from hwassets.base.release import __version__
from hwassets.cli import cktile, demo, inspection, judging, options, pim, runs, serving, spmv, sql, toolchain, upkeep
from hwassets.cli.lean_start import collect_rarely, start_lean
from hwassets.cli.printing import tell

_NO_SPACE = re.compile("No space left on device|Disk quota exceeded|database or disk is full|disk I/O error")
_COMMANDS = [
    *(demo.demo, serving.init, serving.up, serving.worker, runs.ingest, runs.materialize, sql.sql),
    *(inspection.status, inspection.lineage, upkeep.relabel, upkeep.forget, upkeep.rebuild, upkeep.gc),
    *(judging.report, judging.check, judging.compare),
    *(cktile.cktile, spmv.spmv, pim.pim, toolchain.toolchain),
]
for _command in _COMMANDS:  # click would cut it at 80 columns
    _command.short_help = (_command.help or "").splitlines()[0]


@click.group(commands=_COMMANDS, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120})
@options.lab
@click.version_option(__version__, message="hwassets %(version)s")
def hwassets(lab: Path | None) -> None:
    """The results warehouse of a hardware and ML performance lab."""


def run(arguments: list[str]) -> int:
    """Runs one command, and gives its exit status."""
    try:
        hwassets(arguments, prog_name="hwassets")
    except SystemExit as end:
        return end.code if isinstance(end.code, int) else int(end.code is not None)
    except HwassetsError as error:
        tell(f"error: {error}")
        return error.exit_code
    except Exception as error:
        if _is_disk_full(error):
            tell(
                "error: the disk has no space left, or is failing. Nothing stored is lost; free some and run this again"
            )
        elif isinstance(error, OSError):
            tell(f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}")
        else:
            raise
        return 1
    return 0


def _is_disk_full(error: BaseException | None) -> bool:
    """SQLite, DuckDB and Arrow each have an error of their own for it, which Dagster may wrap."""
    return error is not None and (bool(_NO_SPACE.search(str(error))) or _is_disk_full(error.__context__))


def main() -> None:
    collect_rarely()
    if sys.argv[1:2] in (["cktile"], ["pim"]):
        start_lean()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name that the locale cannot spell is no reason to fail
    sys.exit(run(sys.argv[1:]))
