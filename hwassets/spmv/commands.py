"""The spmv commands, which need no lab."""

import json
from pathlib import Path
from typing import Any

import click

from hwassets.base.command_line import PATH, SECONDS, power_arguments, power_options
from hwassets.base.errors import UsageError, naming
from hwassets.base.paths import require_file
from hwassets.output.printing import print_err, print_out, print_progress, print_warning

_COUNT = click.IntRange(1)


@click.group()
def spmv() -> None:
    """Sparse matrix-vector products, with no lab."""


@spmv.command(context_settings={"show_default": True})
@click.option("-m", "--matrix_file", "--matrix-file", "file", type=PATH, help="Matrix Market, .tar.gz or .mat.")
@click.option("-ss", "--synthetic_size", "--synthetic-size", "size", type=int, help="Rows of a synthetic matrix.")
@click.option("-sd", "--synthetic_density", "--synthetic-density", "density", type=float, help="Its share of entries.")
@click.option("-c", "--cores", type=_COUNT, help="Threads. By default, every core of one NUMA node for torch on a CPU.")
@click.option("--power", is_flag=True, help="Meter the energy too.")
@click.option("--format", "form", type=click.Choice(["csr", "coo", "csc"], case_sensitive=False), default="csr")
@click.option("--backend", type=click.Choice(["torch", "scipy"]), default="torch")
@click.option("--dtype", type=click.Choice(["float32", "float64"]), default="float32")
@click.option(
    "--device", metavar="D", help="cpu (the default), cuda or cuda:N; or, with --runs-on, a name for the record."
)
@click.option("--runs-on", metavar="D", help="cpu, cuda or cuda:N.")
@click.option("--iterations", type=_COUNT, default=1, help="Where calibration starts.")
@click.option("--min-time", "min_time_s", type=SECONDS, default=5, help="Seconds that the loop must last.")
@click.option("--repeats", type=_COUNT, default=3)
@power_options
@click.option("-d", "--debug", is_flag=True, help="Show the meters and the progress on stderr.")
def measure(
    file: Path | None,
    size: int | None,
    density: float | None,
    cores: int | None,
    power: bool,
    form: str,
    backend: str,
    dtype: str,
    device: str | None,
    runs_on: str | None,
    power_command: str,
    baseline_time: float,
    baseline_delay: float,
    debug: bool,
    **protocol: Any,
) -> None:
    """Time and meter one matrix, and print a JSON record that `ingest` reads."""
    from hwassets.base.settings import is_runtime
    from hwassets.host import machine
    from hwassets.host.children import Launch
    from hwassets.host.environment import environment_labels
    from hwassets.host.lock import host_lock
    from hwassets.host.meters.detection import describe_meters
    from hwassets.spmv import measurement
    from hwassets.spmv.readers import records
    from hwassets.spmv.workload import Protocol, Work

    protocol |= {"baseline_time_s": baseline_time, "baseline_delay_s": baseline_delay}
    place = runs_on or device or "cpu"
    if not is_runtime(place):
        raise UsageError(f"{place} is not cpu, cuda or cuda:N; to name the device, add --runs-on cpu or cuda")
    if backend == "scipy" and (place != "cpu" or (cores or 1) > 1):
        raise UsageError("SciPy runs on one thread of the CPU; use --backend torch")
    metering = measurement.Metering(power or bool(power_command), power_arguments(power_command))
    matrix, about, keys = _matrix(file, size, density)
    work = Work(matrix, form, backend, dtype, cores or (None if (backend, place) == ("torch", "cpu") else 1), place)
    if debug:
        print_err("\n".join(describe_meters(metering.command)))
    progress = print_progress if debug else lambda _: None
    with naming(file), host_lock(True, print_err):
        keys["LABELS"] = environment_labels(Path(), place)
        row, _ = measurement.measure(work, Protocol(**protocol), metering, Launch(), about, progress)
    for remark in filter(None, (metering.wanted and row.get("energy_reason"), row["caveat"])):
        print_warning(str(remark))
    baseline = (protocol["baseline_time_s"], protocol["baseline_delay_s"]) if metering.wanted else None
    keys |= {"DEVICE": device} if device else {}
    print_out(json.dumps(records.to_record(row, machine.cpu_name(), baseline, **keys)))


def _matrix(file: Path | None, size: int | None, density: float | None) -> tuple[Any, dict[str, Any], dict[str, Any]]:
    """The matrix, its columns, and its keys in the record."""
    from hwassets.base.settings import checked
    from hwassets.spmv.readers.matrix_files import matrix_name
    from hwassets.spmv.settings import SyntheticSettings

    if not (file is None) == (size is not None) == (density is not None):
        raise UsageError("give either -m FILE, or both -ss SIZE and -sd DENSITY")
    if file is None:
        made = checked(SyntheticSettings, {"size": size, "density": density}, "-ss and -sd").matrix
        return made, {"matrix": made.name, "matrix_origin": "synthetic"}, {"MATRIX_TYPE": "synthetic"}
    require_file(file)
    about = {"matrix": matrix_name(file.name), "matrix_origin": "imported"}
    return file, about, {"MATRIX_TYPE": "SuiteSparse", "MATRIX_FILE": file.name}
