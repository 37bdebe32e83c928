"""Measures one config: the work runs in a child process, while this one reads the meter."""

import statistics
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from hwassets.base.errors import Unavailable
from hwassets.host.children import Launch, run_child
from hwassets.host.meters import Meter
from hwassets.host.meters.detection import choose_meter, meters_for
from hwassets.host.meters.energy import Trace, energy_columns, sample_rows, spread
from hwassets.host.other_work import busy_caveat
from hwassets.spmv import placement
from hwassets.spmv.figures import Row, completed
from hwassets.spmv.workload import Protocol, Work

VERSION = 2


@dataclass(frozen=True)
class Metering:
    wanted: bool = True
    command: Sequence[str] = ()
    folder: Path | None = None


def measure(
    work: Work, protocol: Protocol, metering: Metering, launch: Launch, about: Row, log: Callable[[str], None]
) -> tuple[Row, list[dict[str, object]]]:
    """The record and its power samples. The caller holds the host lock. `about` names the matrix."""
    row: Row = about | {"format": work.format, "backend": work.backend, "repeats": protocol.repeats, "repaired": False}
    meters: list[Meter] = []
    try:
        if not metering.wanted:
            raise Unavailable("it was recorded without --power")
        meters = meters_for(work.runs_on, metering.command, metering.folder)
    except Unavailable as error:
        row["energy_reason"], protocol = str(error), replace(protocol, baseline_time_s=0, baseline_delay_s=0)
    launch = replace(launch, environment={"OPENBLAS_NUM_THREADS": "1"})  # its idle threads spin
    traces: list[Trace] = []
    with ExitStack() as stack:
        child: Any = stack.enter_context(
            closing(run_child("hwassets.spmv.workload:run", (work, protocol), None, launch))
        )
        ready = next(child)
        if meters:
            try:
                meter, spare = choose_meter(meters, ready.gpu_ids), placement.spare_cpus(ready.cpus)
            except Unavailable as error:
                row["energy_reason"] = str(error)
            else:
                traces = stack.enter_context(meter.recording(spare))
                row |= {"meter": meter.name, "sampler_affinity": placement.cpu_list(spare)}
        row |= ready.columns | {"iterations": next(child)}
        log(f"{row['iterations']:,} iterations on CPU {row['affinity']}; {row.get('meter', 'no meter')}")
        busy = dict(child)
    loops = list(busy)
    chosen = sorted(loops, key=lambda loop: loop.seconds)[(len(loops) - 1) // 2]
    row |= {
        "time_s": chosen.seconds,
        "time_spread": spread([loop.seconds for loop in loops]),
        "other_busy_cores": busy[chosen],
    }
    if caveat := busy_caveat(statistics.median(busy.values())):
        row["caveats"].append(caveat)
    if traces:
        energy = energy_columns(traces, loops, chosen)
        row |= energy | {"caveats": row["caveats"] + energy.get("caveats", [])}
    row = completed(row | {"measured_at": datetime.now(UTC).replace(tzinfo=None)})
    return row, list(sample_rows(traces, loops, meter=row.get("meter")))
