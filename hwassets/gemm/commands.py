"""The cktile commands."""

import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

import click

from hwassets.base.command_line import PATH, LeanGroup, lab_option, lab_root, together
from hwassets.base.errors import UsageError, naming
from hwassets.base.paths import require_file
from hwassets.output.printing import counted, print_err, print_out, print_warning, until_closed

_LISTED_PROBLEMS = 10
_WORTH_MEASURING = 5
_FILE = click.Path(path_type=Path, dir_okay=False, readable=False)


@click.group(cls=LeanGroup)
def cktile() -> None:
    """Pick GEMM kernels, or convert CK Tile's results."""


@cktile.command()
@click.argument("source", type=PATH, metavar="INPUT")
@click.option("--output", "-o", required=True, type=PATH, metavar="OUT.parquet")
@click.option("--arch", help="For rows whose file names none. There is no default.")
@click.option("--op_type", "--op-type", "op_type", help="For all rows. By default, from each kernel's name.")
@click.option(
    "--capture_hw", "--capture-hw", "capture_hw", is_flag=True, help="Add hw_* columns from this host's rocminfo."
)
def convert(source: Path, output: Path, arch: str | None, op_type: str | None, capture_hw: bool) -> None:
    """Convert one log, CSV, JSON or Parquet file of results to Parquet, with no lab."""
    from hwassets.gemm import convert as converter

    require_file(source)
    started, profile = time.perf_counter(), None
    if capture_hw:
        from hwassets.gemm.hardware.capture import local_profile

        profile = local_profile(arch)
    with naming(source):
        summary = converter.convert(source, output, arch, op_type, profile)
    problems = summary.notes.problems
    more = [counted(len(problems) - _LISTED_PROBLEMS, "more problem")] if len(problems) > _LISTED_PROBLEMS else []
    for warning in (*problems[:_LISTED_PROBLEMS], *more, *summary.notes.warnings):
        print_warning(f"{source}: {warning}")
    print_out(f"Parsed {summary.rows} rows in {time.perf_counter() - started:.1f}s")
    print_out(f"  Unique shapes: {len(summary.shapes)}")
    print_out(f"  Unique kernels: {len(summary.kernels)}")
    print_out(f"  Valid rows: {summary.valid_rows} / {summary.rows}")
    if summary.lowest_tflops <= summary.highest_tflops:
        print_out(f"  TFLOPS range: {summary.lowest_tflops:.2f} - {summary.highest_tflops:.2f}")
    if profile:
        print_out(f"  Hardware profile: {profile['device']}, {profile['hw_gfx_name']}, {profile['hw_num_cus']} CUs")
    print_out(f"Saved to {output}")


_on_one_partition = together(
    click.option("--device", metavar="D", help="Needed if there are several."),
    click.option("--config", metavar="C", help="Needed if there are several."),
    click.option("--format", "format_", type=click.Choice(["table", "csv", "json"]), default="table"),
    lab_option,
)


@cktile.command()
@click.argument("shapes", nargs=-1, metavar="MxNxK...")
@click.option("--top", type=click.IntRange(1), metavar="N", help="The picks for each shape: 1, or 5 with --unmeasured.")
@click.option("--unmeasured", is_flag=True, help="Give the kernels most worth measuring next: the best with no result.")
@click.option("--batch", type=click.IntRange(1, 10**12), default=1, metavar="B", help="The shapes' batch count.")
@click.option("--candidates", type=PATH, metavar="FILE", help="Rank only these: a table of kernel, m, n and k.")
@click.option("--pairs", type=_FILE, metavar="FILE", help="Also write the picks for the --pairs of CK's drivers.")
@_on_one_partition
def pick(
    shapes: tuple[str, ...],
    top: int | None,
    unmeasured: bool,
    batch: int,
    candidates: Path | None,
    pairs: Path | None,
    device: str | None,
    config: str | None,
    format_: str,
    lab: Path | None,
) -> None:
    """Pick the fastest kernels for shapes, measured or not.

    It needs `hwassets materialize gemm_picker`. With --candidates and no shapes, it takes all shapes of that file.
    """
    from hwassets.base.files import write_whole
    from hwassets.gemm.assets import questions
    from hwassets.gemm.picker.pairs import pairs_file
    from hwassets.gemm.picker.shapes import parse_shape

    if not shapes and not candidates:
        raise UsageError("give at least one shape, such as 4096x1024x512, or --candidates")
    asked = [parse_shape(text, batch) for text in shapes]
    where = questions.Where(lab_root(lab), device, config).writing(pairs, candidates)
    top = top or (_WORTH_MEASURING if unmeasured else 1)
    picks, unanswered = questions.pick(where, asked, batch, candidates, top, print_warning, unmeasured)
    if pairs:
        write_whole(pairs, pairs_file(picks, print_warning))
    _print_records(picks, format_)
    for reason in unanswered:
        print_err(f"error: {reason}")
    if unanswered:
        raise SystemExit(1)


@cktile.command()
@click.option("--count", type=click.IntRange(1), required=True, metavar="K", help="The most kernels on the list.")
@click.option("--weights", type=PATH, metavar="FILE", help="Cover these shapes: a table of m, n, k and count.")
@click.option("--output", "-o", type=_FILE, metavar="FILE", help="Write each shape's kernel, as x.csv or x.json.")
@_on_one_partition
def shortlist(
    count: int,
    weights: Path | None,
    output: Path | None,
    device: str | None,
    config: str | None,
    format_: str,
    lab: Path | None,
) -> None:
    """Choose the few kernels that together cover the shapes best."""
    from hwassets.base.files import replacing
    from hwassets.gemm.assets import questions
    from hwassets.output.row_formats import save_records

    if output and output.suffix.lower() not in (".csv", ".json"):
        raise UsageError(f"{output} must end in .csv or .json")
    chosen = questions.shortlist(
        questions.Where(lab_root(lab), device, config).writing(output, weights), count, weights, print_warning
    )
    for remark in chosen.remarks:
        print_warning(remark)
    if output:
        output.parent.mkdir(parents=True, exist_ok=True)
        with replacing(output) as scratch:
            save_records(chosen.shapes, output.suffix.lower()[1:], scratch)
    _print_records(chosen.kernels, format_)


def _print_records(records: Sequence[Mapping[str, object]], form: str) -> None:
    """A table is for reading, so it leaves out the columns that say nothing, and rounds."""
    from hwassets.output.row_formats import write_records

    if form == "table":
        said = {name for one in records for name, x in one.items() if x is not None and (name, x) != ("split_k", 1)}
        records = [
            {name: round(x, 4) if isinstance(x, float) else x for name, x in one.items() if name in said}
            for one in records
        ]
    with until_closed(sys.stdout):
        if records or form == "json":
            write_records(records, form, sys.stdout)
