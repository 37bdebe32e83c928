"""Compares two ONNX files in a child process: their outputs and their speed."""

import math
import statistics
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from hwassets.host.children import run_child
from hwassets.host.memory import limit_memory
from hwassets.host.other_work import OtherWork, busy_caveat
from hwassets.models.agreement.rule import Limits
from hwassets.models.graphs.inputs import MOST_CALLS
from hwassets.models.measuring.two_files import FEW_CALLS, Side, judged
from hwassets.models.measuring.workloads import Row, Workload
from hwassets.models.running.runtimes import OnnxRunner, Setup, repeated_ms

VERSION = 2

_ROUNDS = 10
_T_95 = 2.262  # Student's t for nine degrees of freedom
_MOST_SAMPLES = 500


@dataclass(frozen=True)
class Pair:
    reference: Path
    other: Path
    limits: Limits = field(default_factory=Limits)
    """Those for the narrower of the two files' precisions apply."""


def compare(pair: Pair, workload: Workload, setup: Setup, seconds: float) -> Row:
    """Returns the columns of the whole comparison, with each output's under `outputs`."""
    limit_s = setup.time_limit_s * _MOST_SAMPLES / MOST_CALLS
    row, *rounds, busy = run_child(f"{__name__}:run_both", (pair, workload, setup, seconds), limit_s)
    ratios = [math.log(reference / other) for reference, other in rounds]
    mean, margin = statistics.mean(ratios), _T_95 * statistics.stdev(ratios) / math.sqrt(len(ratios))
    return {
        "speedup": math.exp(mean),
        "speedup_low": math.exp(mean - margin),
        "speedup_high": math.exp(mean + margin),
        "reference_ms": statistics.geometric_mean(reference for reference, _ in rounds),
        "latency_ms": statistics.geometric_mean(other for _, other in rounds),
        "other_busy_cores": busy,
        **workload.columns(*row.pop("caveats"), busy_caveat(busy)),
        **row,
    }


def run_both(pair: Pair, workload: Workload, setup: Setup, seconds: float) -> Iterator[Row | list[float] | float]:
    """Yields the agreement, then both latencies of each round, and last the CPUs that other processes kept busy."""
    limit_memory(setup.memory_limit_mib)
    feeds = workload.feeds(most=max(FEW_CALLS, _MOST_SAMPLES // max(workload.batch, 1)))
    sides = [Side(path, feeds) for path in (pair.reference, pair.other)]
    yield judged(sides[0], sides[1], pair.limits, workload, setup)
    others = OtherWork()
    for round_ in range(_ROUNDS):
        # They take turns to go first, and each loads afresh: where its memory lies changes a model's speed.
        times = {side: _median_ms(side, setup, seconds / _ROUNDS) for side in sides[:: -1 if round_ % 2 else 1]}
        yield [times[side] for side in sides]
    yield others.cores()


def _median_ms(side: Side, setup: Setup, seconds: float) -> float:
    calls = OnnxRunner(side.path, setup).warmed_up(side.feeds)
    return statistics.median(repeated_ms(calls, seconds, 3))
