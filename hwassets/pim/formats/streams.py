"""What a core does that others can see: its synchronisation, and its accesses to global memory."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from hwassets.pim.formats.isa import (
    COUNTERS,
    LD,
    REGISTERS,
    SADD,
    SADDI,
    SEND,
    SLD,
    SLDI,
    SMUL,
    SMULI,
    SSUB,
    ST,
    SYNC,
    WAIT,
    Program,
)

_WORD = 2**32
Registers = list[int | None]


class Signal(NamedTuple):
    """A send, recv, wait or sync."""

    op: int
    peer: int
    counter: int
    """Of all cores' counters."""
    amount: int
    """Tokens for a wait, and bytes for a send or recv."""
    pc: int


class Access(NamedTuple):
    core: int
    pc: int
    stores: bool
    start: int
    end: int
    signals_before: int


@dataclass
class Stream:
    signals: list[Signal] = field(default_factory=list)
    accesses: list[Access] = field(default_factory=list)
    unknown: list[Access] = field(default_factory=list)
    """Accesses whose address comes from memory, or differs between iterations."""


def streams_of(programs: Sequence[Program]) -> list[Stream]:
    return [_stream(core, program) for core, program in enumerate(programs)]


def _stream(core: int, program: Program) -> Stream:
    """Traces a core's signals and addresses.

    Registers start at 0 and carry over, so one counts as known only if every iteration starts with the same value.
    """
    relevant = ((program["op"] <= SMULI) | (program["op"] >= LD)).nonzero()[0]
    columns = (program[name][relevant].tolist() for name in ("op", "rd", "r1", "a", "g1", "g2", "g3"))
    instructions = list(zip(relevant.tolist(), *columns, strict=True))
    stream = _run(core, instructions, [None] * REGISTERS)
    if not stream.unknown:  # as in most programs, which set each register before its use
        return stream
    known: Registers = [0] * REGISTERS
    while True:
        stream = _run(core, instructions, after := list(known))
        kept = [old if old == new else None for old, new in zip(known, after, strict=True)]
        if kept == known:
            return stream
        known = kept


def _run(core: int, instructions: list[tuple[int, ...]], registers: Registers) -> Stream:
    stream = Stream()
    for pc, op, rd, r1, a, g1, g2, g3 in instructions:
        if op == SLDI:
            registers[rd] = a % _WORD
        elif op >= SEND:
            owner = a if op == SYNC else core
            stream.signals.append(
                Signal(op, core if op == WAIT else a, owner * COUNTERS + g1, g2 if op == WAIT else g3, pc)
            )
        elif op in (LD, ST, SLD):
            base, size = registers[rd if op == ST else r1], 4 if op == SLD else g3
            start = ((base or 0) + (g2 if op == SLD or g1 & (1 if op == ST else 2) else 0)) % _WORD
            if size:
                found = stream.unknown if base is None or start + size > _WORD else stream.accesses
                found.append(Access(core, pc, op == ST, start, start + size, len(stream.signals)))
            if op == SLD:
                registers[rd] = None
        elif SADD <= op <= SMULI:
            registers[rd] = _arithmetic(op, registers[r1], a if op >= SADDI else registers[a])
    return stream


def _arithmetic(op: int, x: int | None, y: int | None) -> int | None:
    if x is None or y is None:
        return None
    return (x * y if op in (SMUL, SMULI) else x - y if op == SSUB else x + y) % _WORD
