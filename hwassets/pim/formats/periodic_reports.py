"""Raptor's pipeline_periodic.json: the part that follows from an artifact, and the checks of a report against one."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

import msgspec

from hwassets.base.content import Content
from hwassets.base.errors import Refusal
from hwassets.base.json_records import load_json
from hwassets.pim.formats import isa
from hwassets.pim.formats.artifacts import Artifact
from hwassets.pim.formats.streams import Stream, streams_of

_NATIVE_BITS = 32


class _Source(msgspec.Struct):
    core: int
    count: int


class _Wait(msgspec.Struct):
    core: int
    register: int
    expected: int
    sources: list[_Source]


class Report(msgspec.Struct):
    diagnostic_only: Any
    status: str
    recurrence_lower_ns: float
    recurrence_upper_ns: float
    critical_cycle_delay_ns: float
    critical_cycle_distance: float
    native_host_buffer_bytes: int
    boundary_read_bytes: int
    boundary_read_requests: int
    boundary_write_bytes: int
    boundary_write_requests: int
    event_registers: list[_Wait]


def read_report(content: Content) -> Report:
    try:
        return msgspec.convert(load_json(content), Report, strict=False)
    except msgspec.ValidationError as error:
        raise Refusal(f"it is not a whole periodic report: {error}") from error


def structure(artifact: Artifact, streams: list[Stream], host_bytes: int | None = None) -> dict[str, Any]:
    """Works out what a periodic report should say. It counts int8 bytes, a quarter of a native artifact's."""
    if host_bytes is None:
        stated = artifact.config.get("native_host_buffer_bytes")
        host_bytes = stated if isinstance(stated, int) else 0
    scale = 4 if artifact.element_bits == _NATIVE_BITS else 1
    found: dict[str, Any] = {"native_host_buffer_bytes": host_bytes}
    for direction, stores in (("read", False), ("write", True)):
        sizes = [
            a.end - a.start
            for s in streams
            for a in s.accesses
            if a.stores == stores and a.start // scale < host_bytes // 4
        ]
        found |= {f"boundary_{direction}_bytes": sum(sizes) // scale, f"boundary_{direction}_requests": len(sizes)}
    sources: defaultdict[int, Counter[int]] = defaultdict(Counter)
    for core, stream in enumerate(streams):
        for signal in stream.signals:
            if signal.op == isa.SYNC:
                sources[signal.counter][core] += 1
    found["event_registers"] = [
        {
            "core": core,
            "register": signal.counter % isa.COUNTERS,
            "expected": signal.amount,
            "sources": [
                {"core": other, "count": count} for other, count in sources.pop(signal.counter, Counter()).items()
            ],
        }
        for core, stream in enumerate(streams)
        for signal in stream.signals
        if signal.op == isa.WAIT
    ]
    return found


def disagreements(report: Report, artifact: Artifact | None) -> Iterator[str]:
    low, high = report.recurrence_lower_ns, report.recurrence_upper_ns
    if not report.diagnostic_only or report.status != "estimated":
        yield f"its status is {report.status!r:.40}, or it is not diagnostic_only"
    if not 0 <= high - low <= 1:
        yield f"its bounds, {low} and {high}, are not in order and within 1 ns"
    if not (
        report.critical_cycle_distance > 0
        and low <= report.critical_cycle_delay_ns / report.critical_cycle_distance <= high
    ):
        yield "its critical cycle's ratio is not within its bounds"
    if artifact is None:
        return
    found = structure(artifact, streams_of(artifact.programs), report.native_host_buffer_bytes)
    for key in (key for key in found if key.startswith("boundary_") and found[key] != getattr(report, key)):
        yield f"{key} is {getattr(report, key)}, and the artifact has {found[key]}"
    real = Counter(("wait", wait["core"], wait["register"], wait["expected"]) for wait in found["event_registers"])
    real.update(
        ("sync", int(a), int(g1), core)
        for core, p in enumerate(artifact.programs)
        for a, g1 in p[p["op"] == isa.SYNC][["a", "g1"]]
    )
    said = Counter(("wait", wait.core, wait.register, wait.expected) for wait in report.event_registers)
    for wait in report.event_registers:
        for source in wait.sources:
            said["sync", wait.core, wait.register, source.core] += source.count
    if wrong := sorted(key for key in real.keys() | said.keys() if real[key] != said[key]):
        kind, core, counter, _ = wrong[0]
        yield f"event_registers differs from the artifact's {kind}s on counter {counter} of core {core}"
