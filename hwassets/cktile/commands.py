"""The cktile commands, which need no lab."""

import time
from pathlib import Path

import click

from hwassets.base.command_line import PATH, LeanGroup
from hwassets.base.errors import HwassetsError, Refusal, UsageError
from hwassets.base.printing import counted, print_err, print_out

_LISTED_PROBLEMS = 10


@click.group(cls=LeanGroup)
def cktile() -> None:
    """CK Tile GEMM results, with no lab."""


@cktile.command()
@click.argument("source", type=PATH, metavar="INPUT")
@click.option("--output", "-o", required=True, type=PATH, metavar="OUT.parquet")
@click.option("--arch", help="For rows whose file names none. There is no default.")
@click.option("--op_type", "--op-type", "op_type", help="For all rows. By default, from each kernel's name.")
@click.option(
    "--capture_hw", "--capture-hw", "capture_hw", is_flag=True, help="Add hw_* columns from this host's rocminfo."
)
def convert(source: Path, output: Path, arch: str | None, op_type: str | None, capture_hw: bool) -> None:
    """Convert one log, CSV, JSON or Parquet file of results to Parquet."""
    from hwassets.cktile import convert as converter

    if not source.is_file():
        raise UsageError(f"{source} {'is not a file' if source.exists() else 'does not exist'}")
    started, profile = time.perf_counter(), None
    if capture_hw:
        from hwassets.cktile.capture import local_profile

        profile = local_profile(arch)
    try:
        summary = converter.convert(source, output, arch, op_type, profile)
    except Refusal as error:
        raise HwassetsError(f"{source} is refused: {error}") from error
    problems = summary.notes.problems
    more = [counted(len(problems) - _LISTED_PROBLEMS, "more problem")] if len(problems) > _LISTED_PROBLEMS else []
    for warning in (*problems[:_LISTED_PROBLEMS], *more, *summary.notes.warnings):
        print_err(f"warning: {source}: {warning}")
    print_out(f"Parsed {summary.rows} rows in {time.perf_counter() - started:.1f}s")
    print_out(f"  Unique shapes: {len(summary.shapes)}")
    print_out(f"  Unique kernels: {len(summary.kernels)}")
    print_out(f"  Valid rows: {summary.valid_rows} / {summary.rows}")
    if summary.lowest_tflops <= summary.highest_tflops:
        print_out(f"  TFLOPS range: {summary.lowest_tflops:.2f} - {summary.highest_tflops:.2f}")
    if profile:
        print_out(f"  Hardware profile: {profile['device']}, {profile['hw_gfx_name']}, {profile['hw_num_cus']} CUs")
    print_out(f"Saved to {output}")
