"""The instruction set of pimsim-nn (arXiv 2308.06449), and its 20-byte PIMB record."""

import struct
from typing import Any

import numpy as np

from hwassets.base.errors import Refusal

RECORD = np.dtype(
    [*((name, "u1") for name in ("op", "rd", "r1", "flags")), *((name, "<i4") for name in ("a", "g1", "g2", "g3"))]
)
HEADER = struct.Struct("<4sII")
REGISTERS = COUNTERS = 32
MAX_CORES = 1024
MAX_INSTRUCTIONS = 20_000_000

Program = Any
"""An array of RECORD."""

(
    NOP, SLDI, SLD, SADD, SSUB, SMUL, SADDI, SMULI, SETBW, MVMUL, VVADD, VVSUB, VVMUL, VVDMUL, VVMAX, VVSLL, VVSRA,
    VAVG, VRELU, VTANH, VSIGM, VSOFTMAX, VMV, VRSU, VRSL, LD, ST, LLDI, LMV, SEND, RECV, WAIT, SYNC,
) = range(33)  # fmt: skip
NAMES = tuple(
    "nop sldi sld sadd ssub smul saddi smuli setbw mvmul vvadd vvsub vvmul vvdmul vvmax vvsll vvsra "  # noqa: SIM905
    "vavg vrelu vtanh vsigm vsoftmax vmv vrsu vrsl ld st lldi lmv send recv wait sync".split()
)
_SECOND_REGISTER = (SADD, SSUB, SMUL, *range(VVADD, VRELU), VMV, VRSU, VRSL)


def decode(data: bytes, where: str) -> Program:
    if len(data) < HEADER.size or data[:4] != b"PIMB":
        raise Refusal(f"{where}: it does not start with a whole PIMB header")
    _, version, count = HEADER.unpack_from(data)
    whole, rest = divmod(len(data) - HEADER.size, RECORD.itemsize)
    if version != 1:
        raise Refusal(f"{where}: its PIMB version is {version}, not 1")
    if whole != count or rest:
        raise Refusal(
            f"{where}, pc {min(whole, count)}: its header promises {count:,} instructions, "
            f"and it has {whole:,} and {rest} bytes"
        )
    return np.frombuffer(data, RECORD, offset=HEADER.size)


def encode(program: Program) -> bytes:
    return HEADER.pack(b"PIMB", 1, len(program)) + bytes(program.tobytes())


def check_program(program: Program, cores: int, groups: int, where: str) -> None:
    op, a, g1, g2, g3 = (program[name] for name in ("op", "a", "g1", "g2", "g3"))

    def outside(values: Any, limit: int) -> Any:
        return (values < 0) | (values >= limit)

    faults = (
        (op > SYNC, "its opcode, {op}, is unknown"),
        (op == VSOFTMAX, "vsoftmax is not in the instruction set, and its operands are unknown"),
        (np.maximum(program["rd"], program["r1"]) >= REGISTERS, "it names register {rd} or {r1}, and there are 32"),
        (np.isin(op, _SECOND_REGISTER) & outside(a, REGISTERS), "it names register {a}, and there are 32"),
        (np.isin(op, (SEND, RECV, SYNC)) & outside(a, cores), f"it names core {{a}}, and there are {cores}"),
        ((op >= WAIT) & outside(g1, COUNTERS), "it names counter {g1}, and there are 32"),
        ((op == WAIT) & (g2 < 0), "it waits for {g2} tokens"),
        ((op >= VVADD) & (op < WAIT) & (g3 < 0), "its size is {g3}"),
        ((op == SETBW) & ((g1 < 1) | (g2 < 1)), "it sets widths of {g1} and {g2} bits"),
        ((op == MVMUL) & (a < 1), "its weights have {a} bits"),
        ((op == MVMUL) & outside(g2, groups), f"it names array group {{g2}}, and its core has {groups}"),
    )
    if found := [(int(wrong.argmax()), text) for wrong, text in faults if wrong.any()]:
        pc, text = min(found, key=lambda fault: fault[0])
        raise Refusal(
            f"{where}, pc {pc}: {text.format(**dict(zip(RECORD.names or (), program[pc].tolist(), strict=True)))}"
        )
