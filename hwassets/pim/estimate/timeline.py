"""One pass in time order, with its two kinds of queue.

Global memory serves one request at a time, in order of arrival. Each core's port into the mesh sends one message at a
time, and is taken until that has landed.
"""

import heapq
import itertools
from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass, field

from hwassets.base.errors import Unavailable
from hwassets.pim.estimate.costs import CoreCosts, Step
from hwassets.pim.formats import isa


@dataclass(slots=True)
class Node:
    """A moment in a pass. Its time follows from earlier nodes, as if nothing ever queued."""

    core: int
    pc: int
    causes: list[tuple[int, float]]
    """Earlier nodes, each with its delay. The first nodes are the cores' starts."""


@dataclass
class Timeline:
    finish_ns: list[float]
    blocked: list[list[tuple[float, float]]]
    nodes: list[Node]
    ends: list[tuple[int, float]]
    """Each core's last node, and the time from there to its end."""
    memory_ns: float = 0
    takings: set[tuple[int, int, tuple[int, ...]]] = field(default_factory=set)
    """Each wait's core and pc, with the cores whose tokens it took."""


@dataclass
class _Pass:
    costs: list[CoreCosts]
    line: Timeline
    taken: list[int]
    port_free: list[float]
    traced: bool
    """Whether the timeline gets the nodes and the blocked spans, which take memory for every step."""
    numbers: Iterator[int]
    queue: list[tuple[float, int, int]] = field(default_factory=list)
    """A time, a core, and -1 for its next step, or the node of a sync whose token lands."""
    parked: dict[int, tuple[float, Step]] = field(default_factory=dict)
    tokens: defaultdict[int, deque[tuple[int, float, int]]] = field(default_factory=lambda: defaultdict(deque))
    """By counter: each token's node, flight and sender."""
    flying: dict[int, tuple[Step, int]] = field(default_factory=dict)
    memory_free: float = 0

    def go_on(self, core: int, time: float, node: int, delay: float) -> None:
        """Records that the core ended a step at `time`, `delay` after `node`, and schedules its next."""
        costs = self.costs[core]
        more = self.taken[core] < len(costs.steps)
        own = costs.steps[self.taken[core]].before if more else costs.tail
        self.line.ends[core], self.line.finish_ns[core] = (node, delay + own), time + own
        if more:
            step = costs.steps[self.taken[core]]
            asks = time + own if step.op >= isa.RECV else max(time + own, self.port_free[core] + step.flight)
            heapq.heappush(self.queue, (asks, core, -1))

    def node(self, core: int, step: Step, causes: list[tuple[int, float]]) -> int:
        if self.traced:
            self.line.nodes.append(Node(core, step.pc, [self.line.ends[core], *causes]))
        return next(self.numbers)

    def block(self, core: int, start: float, end: float) -> None:
        if self.traced:
            self.line.blocked[core].append((start, end))

    def step(self, time: float, core: int) -> None:
        step = self.costs[core].steps[self.taken[core]]
        self.taken[core] += 1
        if step.op in (isa.LD, isa.ST):
            start = max(time, self.memory_free)
            self.memory_free, self.line.memory_ns = start + step.during, self.line.memory_ns + step.during
            self.block(core, time, start)
            node, delay = self.line.ends[core]
            self.go_on(core, self.memory_free + step.after, node, delay + step.during + step.after)
        elif step.op == isa.SYNC:
            self.flying[node := self.node(core, step, [])] = (step, core)
            self.port_free[core] = max(time, self.port_free[core]) + step.during
            heapq.heappush(self.queue, (self.port_free[core], step.peer, node))
            self.go_on(core, time, node, 0)
        else:
            self.parked[core] = (time, step)
            self.release(time, core)

    def release(self, time: float, core: int) -> None:
        step = self.parked[core][1]
        other = self.parked.get(step.peer, (0, step))[1]
        if step.op == isa.WAIT and len(self.tokens[step.counter]) >= step.tokens:
            tokens = [self.tokens[step.counter].popleft() for _ in range(step.tokens)]
            self.line.takings.add((core, step.pc, tuple(sorted(sender for _, _, sender in tokens))))
            node = self.node(core, step, [(sync, flight) for sync, flight, _ in tokens])
            self.block(core, self.parked.pop(core)[0], time)
            self.go_on(core, time, node, 0)
        elif {step.op, other.op} == {isa.SEND, isa.RECV} and other.peer == core:
            node, handshake = self.node(core, step, [self.line.ends[step.peer]]), step.during + other.during
            send, recv = (step, other) if step.op == isa.SEND else (other, step)
            time = max(time, self.port_free[send.peer])  # the receiver's answer needs its port
            self.port_free[recv.peer] = time + handshake + recv.flight
            for side, own in ((core, step), (step.peer, other)):
                self.block(side, self.parked.pop(side)[0], time)
                self.go_on(side, time + handshake + own.after, node, handshake + own.after)


def run_pass(costs: list[CoreCosts], traced: bool = True) -> Timeline:
    cores = range(len(costs))
    line = Timeline(
        [0.0 for _ in cores], [[] for _ in cores], [Node(core, 0, []) for core in cores], [(core, 0) for core in cores]
    )
    state = _Pass(costs, line, [0 for _ in cores], [0.0 for _ in cores], traced, itertools.count(len(cores)))
    for core in cores:
        state.go_on(core, 0, core, 0)
    while state.queue:
        time, core, sync = heapq.heappop(state.queue)
        if sync < 0:
            state.step(time, core)
            continue
        token, sender = state.flying.pop(sync)
        state.tokens[token.counter].append((sync, token.during, sender))
        if core in state.parked:
            state.release(time, core)
    if state.parked:
        raise Unavailable(
            f"it deadlocks: core {min(state.parked)} never gets past pc {state.parked[min(state.parked)][1].pc}"
        )
    return line
