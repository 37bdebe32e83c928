"""Runs a float32 artifact of our compiler's on real values, in throughput mode, under a chosen schedule."""

import math
import random
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from hwassets.base.errors import HwassetsError
from hwassets.pim.compiler.kernels import NUMBER_REGISTER
from hwassets.pim.formats import isa
from hwassets.pim.formats.artifacts import Artifact

_OF_ONE: dict[int, Any] = {isa.VTANH: np.tanh, isa.VSIGM: lambda x, out: np.divide(1 + np.tanh(x / 2), 2, out=out)}
_OF_TWO = {isa.VVADD: np.add, isa.VVSUB: np.subtract, isa.VVMUL: np.multiply, isa.VVMAX: np.maximum}
_BOUNDS = {isa.VRELU: np.maximum, isa.VRSL: np.maximum, isa.VRSU: np.minimum}
_STALLED_ITERATION = 1


@dataclass(frozen=True)
class Schedule:
    name: str
    seed: int | None = None
    """None runs each core until it blocks."""
    stall: tuple[int, int] | None = None
    """A core and pc. In its second iteration it stays there until no other core can run."""


@dataclass(frozen=True, slots=True)
class _Event:
    """An instruction that other cores can see, with the core's own work before it."""

    work: list[Callable[[], Any]]
    op: int
    pc: int
    counter: int
    count: int
    address: int
    local: Any


class Machine:
    def __init__(self, artifact: Artifact, weights: Mapping[str, Any]) -> None:
        self._config, self._constants = artifact.config, weights["constants"]
        size = 1 + max(map(_highest_address, artifact.programs)) // 4
        loaded = {name: weights[name] for names in self._config["matrices"] for name in names}
        margin = max((max(matrix.shape) for matrix in loaded.values()), default=0)
        self._events = [
            list(_events(core, program, np.zeros(size + margin, np.float32), [loaded[name] for name in names]))
            for core, (program, names) in enumerate(zip(artifact.programs, self._config["matrices"], strict=True))
        ]

    def run(self, inputs: list[Any], schedule: Schedule) -> list[Any]:
        """Runs one iteration for each input. Inputs and outputs are laid out as in ONNX."""
        first, last = self._config["input"], self._config["output"]
        if list(inputs[0].shape) != list(first["shape"]):
            raise HwassetsError(f"the artifact takes {list(first['shape'])}, and the model {list(inputs[0].shape)}")
        host = np.full((len(inputs), self._config["native_host_buffer_bytes"] // 4), np.nan, np.float32)
        for buffer, values in zip(host, inputs, strict=True):
            buffer[: values.size] = (values if first.get("is_hwc") else values.reshape(first["hwc"][2], -1).T).ravel()
        memory = np.concatenate([np.full(self._config["constants_address"] // 4, np.nan, np.float32), self._constants])
        for event, iteration in self._interleaved(len(inputs), schedule):
            for work in event.work:
                work()
            if event.op in (isa.LD, isa.ST):
                shared = (host[iteration] if event.address < host.shape[1] else memory)[event.address :][
                    : len(event.local)
                ]
                np.copyto(*((event.local, shared) if event.op == isa.LD else (shared, event.local)))
        outputs = host[:, last["address"] // 4 :][:, : math.prod(last["shape"])]
        return [output.reshape(-1, last["hwc"][2]).T.reshape(last["shape"]) for output in outputs]

    def _interleaved(self, iterations: int, schedule: Schedule) -> Iterator[tuple[_Event, int]]:
        rng, tokens, stall = random.Random(schedule.seed), Counter[int](), schedule.stall
        done, ready, blocked = [0] * len(self._events), list(range(len(self._events))), dict[int, int]()
        held: list[int] = []
        while ready or held:
            if not ready:
                ready, held, stall = held, [], None
            core = ready[0] if schedule.seed is None else rng.choice(ready)
            iteration, at = divmod(done[core], len(self._events[core]))
            event = self._events[core][at]
            if iteration == iterations:
                ready.remove(core)
            elif iteration == _STALLED_ITERATION and (core, event.pc) == stall:
                ready.remove(core)
                held.append(core)
            elif event.op == isa.WAIT and tokens[event.counter] < event.count:
                ready.remove(core)
                blocked[event.counter] = core
            else:
                done[core] += 1
                tokens[event.counter] += 1 if event.op == isa.SYNC else -event.count
                if event.op == isa.SYNC and event.counter in blocked:
                    ready.append(blocked.pop(event.counter))
                yield event, iteration
        if blocked:
            raise HwassetsError(f"it deadlocks: core {min(blocked.values())} waits for ever")


def _highest_address(program: isa.Program) -> int:
    sets_address = (program["op"] == isa.SLDI) & (program["rd"] != NUMBER_REGISTER)
    return int(program["a"][sets_address].max(initial=0)) + 4 * int(program["g3"].max())


def _events(core: int, program: isa.Program, local: Any, matrices: list[Any]) -> Iterator[_Event]:
    registers, work = [0] * isa.REGISTERS, list[Callable[[], Any]]()
    for pc, (op, rd, r1, _, a, g1, g2, g3) in enumerate(program.tolist()):
        if op == isa.SLDI:
            registers[rd] = a if rd == NUMBER_REGISTER else a // 4
            continue
        size = g3 // 4 if op >= isa.LD else g3
        out, x = local[registers[rd] :], local[registers[r1] :]
        if op in (isa.LD, isa.ST):
            yield _Event(
                work, op, pc, -1, 0, *((registers[r1], out[:size]) if op == isa.LD else (registers[rd], x[:size]))
            )
            work = []
        elif op >= isa.WAIT:
            yield _Event(work, op, pc, (a if op == isa.SYNC else core) * isa.COUNTERS + g1, g2, 0, None)
            work = []
        elif op == isa.MVMUL:
            rows, cols = matrices[g2].shape
            work.append(partial(np.dot, x[:rows], matrices[g2], out[:cols]))
        elif op not in (isa.SETBW, isa.NOP):
            if (call := _vector_call(op, out[:size], x, a, registers, local)) is None:
                raise HwassetsError(f"core {core}, pc {pc}: our compiler emits no such {isa.NAMES[op]} to simulate")
            work.append(call)


def _vector_call(op: int, out: Any, x: Any, a: int, registers: list[int], local: Any) -> Callable[[], Any] | None:
    size = len(out)
    if op in _OF_TWO:
        return partial(_OF_TWO[op], x[:size], local[registers[a] :][:size], out=out)
    if op in _OF_ONE:
        return partial(_OF_ONE[op], x[:size], out=out)
    if op in _BOUNDS:
        bound = 0 if op == isa.VRELU else np.int32(registers[a]).view(np.float32)
        return partial(_BOUNDS[op], x[:size], bound, out=out)
    if op in (isa.LMV, isa.VMV):
        return partial(np.copyto, out, x[:: registers[a] if op == isa.VMV else 1][:size])
    return partial(np.copyto, out, 0) if op == isa.LLDI and not a else None
