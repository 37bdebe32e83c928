"""The time of each node, from ONNX Runtime's profiler. It has a process of its own, apart from the timed runs."""

import itertools
import json
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hwassets.base.errors import HwassetsError
from hwassets.host.children import run_child
from hwassets.host.memory import limit_memory
from hwassets.host.other_work import OtherWork, busy_caveat
from hwassets.models.measuring.workloads import Row, Workload
from hwassets.models.running.runtimes import WARM_UPS, OnnxRunner, Setup, repeated_ms

VERSION = 2

_KERNEL = "_kernel_time"
_MOST_CALLS = 20  # the profiler keeps every event in memory, and drops those past its millionth
_LEAST_EXPLAINED = 0.9


def profile(path: Path, workload: Workload, setup: Setup, seconds: float) -> Row:
    """Returns the columns of the whole run, with the nodes' rows under `nodes`."""
    [row] = run_child(f"{__name__}:run_profiled", (path, workload, setup, seconds), setup.time_limit_s)
    unexplained = 1 - sum(node["time_ms"] for node in row["nodes"]) / row["run_ms"]
    return dict(row) | workload.columns(
        f"{unexplained:.0%} of the run is outside its nodes, mostly in the profiler"
        if unexplained > 1 - _LEAST_EXPLAINED
        else None,
        "a GPU's node may be timed only until it is launched" if setup.runs_on != "cpu" else None,
        busy_caveat(row["other_busy_cores"]),
    )


def side_by_side(first: Row, second: Row) -> list[Row]:
    """Returns each operator type's nodes and time in two profiles. What the second loses most by comes first."""
    rows: dict[str, Row] = {}
    for side, found in (("reference", first), ("other", second)):
        for node in found["nodes"]:
            blank = {
                "op_type": node["op_type"],
                "reference_nodes": 0,
                "reference_ms": 0,
                "other_nodes": 0,
                "other_ms": 0,
            }
            row = rows.setdefault(node["op_type"], blank)
            row[f"{side}_nodes"] += 1
            row[f"{side}_ms"] += node["time_ms"]
    changes = [row | {"change_ms": row["other_ms"] - row["reference_ms"]} for row in rows.values()]
    return sorted(changes, key=lambda row: -row["change_ms"])


def run_profiled(path: Path, workload: Workload, setup: Setup, seconds: float) -> Iterator[Row]:
    limit_memory(setup.memory_limit_mib)
    others = OtherWork()  # from before the loading, since its few calls may be too short to tell
    with tempfile.TemporaryDirectory() as folder:
        runner = OnnxRunner(path, setup, enable_profiling=True, profile_file_prefix=f"{folder}/profile")
        calls = runner.warmed_up(workload.feeds())
        repeated_ms(calls, seconds, 3, _MOST_CALLS)
        busy = {"other_busy_cores": others.cores()}
        # The profiler writes names as they are, with any control character in them.
        events = json.loads(Path(runner.session.end_profiling()).read_bytes(), strict=False)
        yield node_times(events, WARM_UPS) | busy


def node_times(events: list[Row], skipped_calls: int) -> Row:
    """Averages the profiler's events over its calls. A loop or a branch keeps only the time outside its body."""
    calls = sorted((one["ts"], one["dur"]) for one in events if one["name"] == "model_run")[skipped_calls:]
    if not calls:
        raise HwassetsError("it runs more nodes than ONNX Runtime's profiler can record")
    start, end = calls[0][0], sum(calls[-1])
    kernels = [
        one for one in events if one["cat"] == "Node" and one["name"].endswith(_KERNEL) and start <= one["ts"] <= end
    ]
    own_us, runs = Counter[tuple[Any, ...]](), Counter[tuple[Any, ...]]()
    ended: list[Row] = []
    for event in kernels:  # in the order of their ends, so that a body comes before its node
        inner = list(itertools.takewhile(lambda other: other["ts"] >= event["ts"], reversed(ended)))  # noqa: B023
        ended[len(ended) - len(inner) :] = [event]
        key = (event["name"].removesuffix(_KERNEL), event["args"]["op_name"], event["args"]["provider"])
        own_us[key] += max(0, event["dur"] - sum(other["dur"] for other in inner))
        runs[key] += 1
    run_us = sum(duration for _, duration in calls)
    nodes = [
        dict(zip(("node", "op_type", "provider"), key, strict=True))
        | {
            "node_index": index,
            "time_ms": time / 1000 / len(calls),
            "share": time / run_us,
            "runs_per_call": runs[key] / len(calls),
        }
        for index, (key, time) in enumerate(own_us.items())
    ]
    return {"run_ms": run_us / 1000 / len(calls), "repeats": len(calls), "nodes": nodes}
