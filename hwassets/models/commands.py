"""The model commands, which need no lab."""

import math
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from hwassets.base.command_line import PATH, SECONDS, power_arguments, power_options, together
from hwassets.base.errors import HwassetsError, UsageError, excerpt, naming
from hwassets.base.paths import require_file
from hwassets.output.figures import to_digits, with_unit
from hwassets.output.json_values import json_text
from hwassets.output.printing import print_err, print_out, print_table, print_warning

if TYPE_CHECKING:
    from hwassets.models.agreement.rule import Limits
    from hwassets.models.measuring.workloads import Sweep
    from hwassets.models.running.runtimes import Setup

Row = dict[str, Any]

_BENCH_COLUMNS = ("latency_p50_ms", "latency_p99_ms", "throughput_per_s", "energy_mj", "peak_memory_mib", "macs")
_OUTPUT_COLUMNS = ("output", "max_abs_error", "cosine", "snr_db", "top1_agreement", "passed")
_PROFILE_COLUMNS = ("op_type", "reference_nodes", "reference_ms", "other_nodes", "other_ms", "change_ms")


@click.group()
def model() -> None:
    """Time and compare ONNX files, with no lab."""


_run_options = together(
    click.option("--inputs", multiple=True, type=PATH, metavar="X.npz", help="Real inputs, by their names."),
    click.option("--axis", multiple=True, metavar="NAME=N", help="The size of a dynamic axis; repeat it."),
    click.option("--threads", metavar="N", default="1", help="For ONNX Runtime."),
    click.option("--device", metavar="D", default="cpu", help="cpu, cuda or cuda:N."),
    click.option("--seconds", type=SECONDS, default=2, help="How long to time a model."),
    click.option("--time-limit", type=SECONDS, default=120, help="Seconds after which a run is stopped."),
    click.option("--format", "form", type=click.Choice(["table", "json"]), default="table"),
)


@model.command(context_settings={"show_default": True})
@click.argument("file", type=PATH)
@_run_options
@click.option("--power", is_flag=True, help="Meter the energy too.")
@power_options
def bench(file: Path, form: str, power: bool, power_command: str, **given: Any) -> None:
    """Time an ONNX file.

    For a sweep, repeat --inputs, or give lists: --axis length=32,128 --threads 1,4.
    """
    from hwassets.host.meters.metering import Power
    from hwassets.models.measuring.benchmark import benchmark, each_point
    from hwassets.models.measuring.workloads import shapes_text

    setup, hardware, sweep = _checked([file], given)
    stated = Power(setup.device, power_arguments(power_command), given["baseline_time"], given["baseline_delay"])
    metering = stated if power or power_command else None
    with _measuring(file, setup.device) as labels:
        points = each_point(file, setup, sweep, partial(benchmark, file, seconds=given["seconds"], power=metering))
    rows = [row | {"hardware": hardware, "labels": labels} for _, row in points]
    _warn(rows, sweep, "caveat", *(["energy_reason"] if metering else []))
    if form == "json":
        print_out(json_text(rows))
    else:
        names = [name for name in _BENCH_COLUMNS if metering or name != "energy_mj"]
        cells = ([shapes_text(row), _values(row), row["threads"], *(_short(row.get(n)) for n in names)] for row in rows)
        print_table(["shapes", "inputs", "threads", *names], cells)
    if failed := next((row for row in rows if "failure" in row), None):
        raise HwassetsError(f"{file} failed on {shapes_text(failed)}: {failed['failure']}")


@model.command(context_settings={"show_default": True})
@click.argument("a", type=PATH)
@click.argument("b", type=PATH)
@_run_options
@click.option(
    "--min-snr-db", type=float, metavar="DB", help="By default 80 for float32, 40 for float16, 15 if quantised."
)
@click.option(
    "--tolerance", type=click.FloatRange(0), metavar="X", help="The largest absolute error, in place of that."
)
@click.option(
    "--min-top1", type=click.FloatRange(0, 1), metavar="SHARE", help="For class scores; by default 1, 0.99 and 0.9."
)
@click.option("--profile", is_flag=True, help="Set the time of each file's operators side by side.")
def compare(a: Path, b: Path, form: str, profile: bool, **given: Any) -> None:
    """Compare B's speed and outputs with A's.

    It exits 0 only if B passes. A speedup above 1 means that B is faster.
    """
    from hwassets.models.measuring import comparison, profiling
    from hwassets.models.measuring.workloads import workloads_of

    setup, hardware, sweep = _checked([a, b], given)
    with _measuring(a, setup.device) as labels:
        workload, *others = workloads_of(a, sweep, setup.time_limit_s)
        if others or len(sweep.threads) > 1:
            raise UsageError("compare takes one file of inputs, one size for each axis and one number of threads")
        row = comparison.compare(comparison.Pair(a, b, _limits(given)), workload, setup, given["seconds"])
        if profile:
            profiles = (profiling.profile(file, workload, setup, given["seconds"]) for file in (a, b))
            row["operators"] = profiling.side_by_side(*profiles)
    row |= {"tolerance": given["tolerance"], "threads": setup.threads, "hardware": hardware, "labels": labels}
    _warn([row], sweep, "caveat")
    if form == "json":
        print_out(json_text(row))
    else:
        _print_comparison(row)
    if not row["passed"]:
        verdict = "not judged" if row["passed"] is None else "beyond the tolerance"
        raise HwassetsError(f"{b} is {verdict}: {row['reason']}")


def _limits(given: Row) -> "Limits":
    from hwassets.models.agreement.rule import DEFAULT_MIN_SNR_DB, Limits

    def for_any_precision(name: str) -> dict[str, float]:
        return {precision: given[name] for precision in DEFAULT_MIN_SNR_DB if given[name] is not None}

    return Limits(for_any_precision("min_snr_db"), for_any_precision("min_top1"), max_abs_error=given["tolerance"])


def _print_comparison(row: Row) -> None:
    from hwassets.models.measuring.workloads import shapes_text

    print_out(f"inputs   {shapes_text(row)} ({_values(row)}), threads = {row['threads']}, on {row['hardware']}")
    print_out(f"latency  {with_unit(row['reference_ms'], 'ms')} for A, {with_unit(row['latency_ms'], 'ms')} for B")
    print_out("speedup  {speedup:.3g} (95% interval: {speedup_low:.3g} to {speedup_high:.3g})\n".format_map(row))
    print_table(_OUTPUT_COLUMNS, ([_short(one[name], 6) for name in _OUTPUT_COLUMNS] for one in row["outputs"]))
    if row["first_diverging_layer"]:
        print_out(f"\nThe first layer that diverges is {row['first_diverging_layer']}: {row['divergence']}")
    elif any(one["passed"] is False for one in row["outputs"]):
        print_out(f"\n{row['divergence'] or 'No inner tensor of the same name in both shows where they part'}.")
    if "operators" in row:
        print_out("\nOperators after ONNX Runtime's fusions, timed under its profiler:\n")
        headings = ("operator", "nodes in A", "ms in A", "nodes in B", "ms in B", "B less A")
        print_table(headings, ([_short(one[name], 3) for name in _PROFILE_COLUMNS] for one in row["operators"]))


def _checked(files: list[Path], given: Row) -> tuple["Setup", str, "Sweep"]:
    from hwassets.base.settings import is_runtime
    from hwassets.models.measuring.workloads import Sweep
    from hwassets.models.running.runtimes import setup_on

    for file in (*files, *given["inputs"]):
        require_file(file)
    if any(isinstance(one, float) and math.isnan(one) for one in given.values()):
        raise UsageError("nan is no number")  # click's ranges let it through
    if not is_runtime(given["device"]):
        raise UsageError(f"--device is {excerpt(given['device'])}, not cpu, cuda or cuda:N")
    if wrong := [text for text in given["axis"] if "=" not in text]:
        raise UsageError(f"--axis {excerpt(wrong[0])} is not of the form NAME=N")
    axes = {name: _counts(sizes, f"--axis {name}", 0) for name, _, sizes in (t.rpartition("=") for t in given["axis"])}
    threads = _counts(given["threads"], "--threads", 1)
    return *setup_on(given["device"], threads[0], given["time_limit"]), Sweep(given["inputs"], axes, threads)


def _counts(text: str, what: str, least: int) -> list[int]:
    words = [word.strip() for word in text.split(",")]
    if not all(word.isdecimal() and least <= int(word) < 2**31 for word in words):
        raise UsageError(f"{what} is {excerpt(text)}, not whole numbers from {least} with commas between them")
    return list(map(int, words))


@contextmanager
def _measuring(file: Path, runs_on: str) -> Iterator[dict[str, str]]:
    """Holds the host lock, and gives the environment's labels."""
    from hwassets.host.environment import environment_labels
    from hwassets.host.lock import host_lock
    from hwassets.models.graphs.inputs import MissingAxis

    try:
        with naming(file), host_lock(True, print_err):
            yield environment_labels(Path(), runs_on)
    except MissingAxis as error:
        axis, name = error.args
        option = shlex.quote(f"{axis}=N")
        raise UsageError(f"the axis {axis!r} of {name} is dynamic; give --axis {option}, or --inputs") from error


def _warn(rows: list[Row], sweep: "Sweep", *columns: str) -> None:
    from hwassets.models.measuring.workloads import axis_remarks
    from hwassets.models.running.runtime_builds import clash

    remarks = [clash(), *(row.get(column) for row in rows for column in columns), *axis_remarks(rows, sweep.axes)]
    for remark in dict.fromkeys(filter(None, remarks)):
        print_warning(remark)


def _values(row: Row) -> str:
    return row["inputs_file"] or "made up"


def _short(value: object, digits: int = 4) -> object:
    return to_digits(value, digits) if isinstance(value, float) else value
