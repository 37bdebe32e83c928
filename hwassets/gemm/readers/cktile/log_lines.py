"""Puts records together from a log's lines, whatever stands before each line or between them.

A record is whole once its result closes, and a new name ends the one before it. So a cut record costs only itself.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from hwassets.base.errors import BadRecord, Refusal, excerpt
from hwassets.base.limits import MAX_NESTING, MAX_RECORD_BYTES, MIB
from hwassets.base.values import to_name
from hwassets.gemm.rows.records import Record, figure, problem_context

_TOKEN = re.compile(
    r"""
    "(?P<key>[^"]{1,64})"\s*+:\s*+
    (?: (?P<opens>"?\{) | (?:"(?P<quoted>(?:[^"\\]|\\.)*+)"|(?P<bare>[^\s,{}"]++))
        (?=\s*+(?:(?P<comma>,)(?![\d.])|\}|$)) )?
    | \{[^{}"]*+\}      # grid: {16, 16, 1}
    | (?P<closes>\})
    """,
    re.VERBOSE,
)
_FIGURES = ("latency(ms)", "tflops(TFlops)", "bandwidth(GB/s)")
_HEADLESS = "the start of this record is missing"
CUT_SHORT = "the record is cut short"


@dataclass
class _Draft:
    line: int
    name: str | None = None
    damage: str | None = None
    size: int = 0
    open_number: bool = False
    """Its last value had no comma or brace after it, so more of it may follow."""
    inside: list[str] = field(default_factory=list)
    closed: set[str] = field(default_factory=set)
    fields: dict[str, str] = field(default_factory=dict)

    @property
    def is_result(self) -> bool:
        """Logs also hold other JSON with a `name`, which is no damage."""
        parts = {*self.inside, *self.closed}
        return self.name is None or "gemm" in self.name or bool(parts & {"problem", "perf_result"})

    def spoil(self, damage: str) -> None:
        self.damage = self.damage or damage


class Assembler:
    """The records of one process's output. `on_damage` also learns whether the record had lost its start."""

    def __init__(self, on_record: Callable[[Record], None], on_damage: Callable[[int, str, bool], None]) -> None:
        self._on_record, self._on_damage = on_record, on_damage
        self._draft: _Draft | None = None
        self._brace_line: int | None = None

    def feed(self, number: int, line: str) -> None:
        used = False
        for token in _TOKEN.finditer(line):
            if token["key"]:
                self._key(number, token)
            elif token["closes"]:
                self._close()
            used = used or token.lastgroup is not None
        draft = self._draft
        if draft and used:
            draft.size += len(line)
            if draft.size > MAX_RECORD_BYTES:
                draft.spoil(f"the record is longer than the limit of {MAX_RECORD_BYTES // MIB} MiB")
                draft.fields.clear()
        elif draft and draft.inside == ["name"] and line.strip():  # 2025's name stands on a line of its own
            draft.name = line.split()[-1]
        elif not used and line.rstrip().endswith("{"):
            self.abandon()
            self._brace_line = number
        elif draft and draft.open_number and line.strip():
            draft.spoil(f"line {number} interrupts a number")

    @property
    def is_open(self) -> bool:
        return self._draft is not None or self._brace_line is not None

    def abandon(self) -> None:
        """Ends the open record, if any, as cut short."""
        draft, brace_line = self._draft, self._brace_line
        self._draft = self._brace_line = None
        if draft and draft.is_result:
            self._on_damage(draft.line, draft.damage if draft.damage == _HEADLESS else CUT_SHORT, False)
        elif brace_line is not None:
            self._on_damage(brace_line, CUT_SHORT, False)

    def _key(self, number: int, token: re.Match[str]) -> None:
        key, value = token["key"], token["bare"] or token["quoted"]
        start, self._brace_line = self._brace_line or number, None
        draft = self._draft_for(key, start)
        if draft is None:
            return
        draft.open_number = bool(token["bare"] and not token["comma"] and value not in ("true", "false"))
        if token["opens"]:
            if key in ("problem", "perf_result") and draft.inside:
                draft.spoil(f"{excerpt(draft.inside[-1])} is never closed")
                draft.inside.clear()
            draft.inside.append(key)
            if len(draft.inside) > MAX_NESTING:
                raise Refusal(f"line {number}: a record is nested deeper than the limit of {MAX_NESTING} levels")
        elif value is None:
            draft.spoil(f"line {number} has no whole value for {excerpt(key)}")
        elif key == "name":
            draft.name = value.replace('\\"', '"').replace("\\\\", "\\")
        elif key in draft.fields:
            draft.spoil(f"line {number} repeats {excerpt(key)}: two records are mixed")
        elif value != "null":
            draft.fields[key] = value

    def _draft_for(self, key: str, line: int) -> _Draft | None:
        draft = self._draft
        if key == "name":
            self.abandon()
            self._draft = _Draft(line)
        elif key in ("problem", "perf_result") and (draft is None or key in (*draft.closed, *draft.inside)):
            self.abandon()
            self._draft = _Draft(line, damage=_HEADLESS)
        elif key in _FIGURES and draft is None:
            self._draft = _Draft(line, damage=_HEADLESS, inside=["perf_result"])
        return self._draft

    def _close(self) -> None:
        draft, self._brace_line = self._draft, None
        if draft is None:
            return
        outermost, draft.open_number = not draft.inside, False
        if draft.inside:
            draft.closed.add(draft.inside.pop())
        if "perf_result" in draft.closed and (outermost or "problem" in draft.closed or draft.damage):
            self._draft = None
            try:
                record = _finish(draft)
            except BadRecord as error:
                self._on_damage(draft.line, str(error), draft.damage == _HEADLESS)
            else:
                self._on_record(record)
        elif outermost:
            self.abandon()


def _finish(draft: _Draft) -> Record:
    if draft.damage:
        raise BadRecord(draft.damage)
    if missing := [key for key in _FIGURES[:2] if key not in draft.fields]:
        raise BadRecord(f"the record has no {missing[0]}")
    latency, tflops, bandwidth = (figure(draft.fields.get(key), key) for key in _FIGURES)
    name = to_name(draft.name, "the kernel's name")
    return Record(draft.line, name, problem_context(draft.fields), latency, tflops, bandwidth)
