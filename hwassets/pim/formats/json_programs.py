"""Turns a core's instructions in JSON into PIMB records."""

import re

import msgspec
import numpy as np

from hwassets.base.errors import Refusal, excerpt
from hwassets.pim.formats import isa


class _Offset(msgspec.Struct, frozen=True):
    offset_select: float = 0
    offset_value: float = 0


class _Instruction(msgspec.Struct):
    """An instruction as JSON has it. Numbers are floats, since PIMCOMP writes 0.0."""

    op: str
    rd: float = 0
    rs1: float = 0
    rs2: float = 0
    imm: float = 0
    offset_value: float = 0
    ibiw: float = 0
    obiw: float = 0
    mbiw: float = 0
    relu: float | bool = 0
    group: float = 0
    len: float = 0
    size: float = 0
    core: float = 0
    event_register: float = 0
    wait_value: float = 0
    offset: _Offset = _Offset()


_OPCODES = {name: number for number, name in enumerate(isa.NAMES)}
_DECODER = msgspec.json.Decoder(list[_Instruction])


def _operands(op: int, said: _Instruction) -> tuple[float, float, float, float]:
    if op < isa.SETBW:
        return said.rs2 if isa.SADD <= op <= isa.SMUL else said.imm, 0, said.offset_value, 0
    if op == isa.SETBW:
        return 0, said.ibiw, said.obiw, 0
    if op == isa.MVMUL:
        return said.mbiw, said.relu, said.group, 0
    if op >= isa.WAIT:
        return said.core, said.event_register, said.wait_value, 0
    a = said.rs2 if op < isa.LD else said.imm if op == isa.LLDI else said.core
    size = said.size if op in (isa.LD, isa.ST, isa.SEND, isa.RECV) else said.len
    return a, said.offset.offset_select, said.offset.offset_value, size


def decode(data: bytes | msgspec.Raw, where: str) -> isa.Program:
    try:
        instructions = _DECODER.decode(data)
    except (ValueError, RecursionError) as error:
        place = re.search(r"`\$\[(\d+)\]", str(error))
        raise Refusal(
            f"{where}{f', pc {place[1]}' if place else ''}: it is not a JSON list of instructions ({error})"
        ) from error
    rows = np.zeros((len(instructions), 8))
    for pc, said in enumerate(instructions):
        if said.op not in _OPCODES:
            raise Refusal(f"{where}, pc {pc}: its opcode, {excerpt(said.op)}, is unknown")
        rows[pc] = (_OPCODES[said.op], said.rd, said.rs1, 0, *_operands(_OPCODES[said.op], said))
    wrong = (rows % 1 != 0) | (rows < [0] * 4 + [-(2**31)] * 4) | (rows > [255] * 4 + [2**31 - 1] * 4)
    if wrong.any():
        pc = int(wrong.any(1).argmax())
        raise Refusal(f"{where}, pc {pc}: {rows[pc][wrong[pc]][0]:g} does not fit its register or operand")
    return np.rec.fromarrays(list(rows.T), isa.RECORD).view(np.ndarray).view(isa.RECORD)
