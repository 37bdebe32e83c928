"""The command that measures any other command."""

import os
import shlex
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any

import click

from hwassets.base.command_line import PATH, lab_root, power_arguments, power_options
from hwassets.base.errors import UsageError, excerpt
from hwassets.base.masking import masked_arguments
from hwassets.output.figures import with_unit
from hwassets.output.printing import print_err, print_out, print_warning


@click.command(context_settings={"show_default": True, "allow_interspersed_args": False})
@click.argument("command", nargs=-1, required=True, metavar="-- COMMAND...")
@click.option("--repeats", type=click.IntRange(1), default=1, help="How often to run it.")
@click.option("--name", metavar="NAME", help="The benchmark's name. By default, the command.")
@click.option("--device", metavar="D", help="By default, the name of the processor or GPU that it runs on.")
@click.option("--config", metavar="C", help="A name for what else the series depends on.")
@click.option("--run", metavar="NAME", help="Groups several commands as one run.")
@click.option("--label", multiple=True, metavar="K=V", help="Such as commit=3fa9c1; repeat it.")
@click.option("--branch", metavar="B", help="Short for --label branch=B.")
@click.option("--power", is_flag=True, help="Meter the energy too.")
@click.option("--runs-on", metavar="D", default="cpu", help="What to meter: cpu, cuda or cuda:N.")
@power_options
@click.option("--print", "prints", is_flag=True, help="Print the record even if there is a lab.")
@click.option("--lab", type=PATH, metavar="DIR", help="By default $HWASSETS_LAB, else ./lab if that exists.")
def measure(
    command: tuple[str, ...],
    repeats: int,
    name: str | None,
    device: str | None,
    config: str | None,
    run: str | None,
    label: tuple[str, ...],
    branch: str | None,
    power: bool,
    runs_on: str,
    power_command: str,
    baseline_time: float,
    baseline_delay: float,
    prints: bool,
    lab: Path | None,
) -> None:
    """Measure a command's time, peak memory and energy above idle.

    With no lab, it prints a record that `ingest` reads. If the command fails, this exits with its status.
    """
    from hwassets.host.timing.caller import Caller

    caller = Caller.of_this_process()

    from hwassets.base.settings import is_runtime
    from hwassets.host.environment import environment_labels
    from hwassets.host.gpus import hardware_name
    from hwassets.host.lock import host_lock
    from hwassets.host.meters.metering import Power
    from hwassets.host.timing import measuring
    from hwassets.results.assets import recording
    from hwassets.results.record import Record

    if wrong := [one for one in label if "=" not in one]:
        raise UsageError(f"--label {excerpt(wrong[0])} is not of the form KEY=VALUE")
    if not is_runtime(runs_on):
        raise UsageError("--runs-on must be cpu, cuda or cuda:N")
    metering = Power(runs_on, power_arguments(power_command), baseline_time, baseline_delay)
    if not (device := device or hardware_name(runs_on, of_command=True)):
        raise UsageError(f"this host has no {runs_on}")
    name = name or _default_name(command)
    labels = dict(one.split("=", 1) for one in label)
    labels |= {"branch": branch} if branch else {}
    Record(device, config, run, labels, "measured").add(name, 0, "s")  # finds a wrong name before the work is done
    root = lab_root(lab) or os.environ.get("HWASSETS_LAB")
    has_lab = not prints and bool(root or recording.lab_exists(None))
    opened = recording.open_lab(str(root) if root else None) if has_lab else None
    with host_lock(True, print_err):
        record = Record(device, config, run, labels, "measured")
        # A command may use a GPU although it is the CPU that is metered.
        record.add_environment(environment_labels(Path(), None if runs_on == "cpu" else runs_on, of_command=True))
        measured = measuring.measure(command, repeats, metering if power or power_command else None, caller)
    for warning in measured.warnings:
        print_warning(warning)
    record.labels |= measured.labels
    for figure in measured.figures:
        record.add(name, **figure)
    for line in _medians(measured.figures):
        (print_out if opened else print_err)(line)
    remarks = ((one["metric"], one.get("failure") or one.get("caveat")) for one in measured.figures)
    for remark, metric in {remark: metric for metric, remark in remarks if remark and metric != "time"}.items():
        print_warning(f"{'peak memory' if metric == 'peak_memory' else 'energy'}: {remark}")
    if opened:
        for warning in recording.store(opened, record):
            print_warning(warning)
        print_out(f"stored as {excerpt(name, 200)} on {device}")
    else:
        print_out(record.text().rstrip("\n"))
    if status := measured.last.status:
        print_err(f"error: {command[0]} failed: {measured.last.failure}")
        raise SystemExit(status if status > 0 else 128 - status)


def _default_name(command: tuple[str, ...]) -> str:
    """The name goes into reports and exports, and must stay the same when a key is renewed."""
    shown = masked_arguments(list(command))
    if shown != list(command):
        print_warning("what looks like a secret is masked in the benchmark's name; --name gives another name")
    return " ".join(shlex.join(shown).split())


def _medians(figures: list[dict[str, Any]]) -> Iterator[str]:
    """Yields a line for each metric that has a value."""
    for metric, unit in dict.fromkeys((figure["metric"], figure["unit"]) for figure in figures):
        values = [one["value"] for one in figures if one["metric"] == metric and one["value"] is not None]
        if values:
            least, middle, most = (with_unit(pick(values), unit) for pick in (min, median, max))
            yield f"{metric:<18} {middle}" + f" (median of {len(values)}, from {least} to {most})" * (len(values) > 1)
