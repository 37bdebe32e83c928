"""How far the cores can get, if some are held back. Only their signals run.

No signal can disable another core's, so every schedule ends at the same place, and one schedule answers for all.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from hwassets.pim.formats.isa import COUNTERS, RECV, SEND, SYNC, WAIT
from hwassets.pim.formats.streams import Stream

_ENDLESS = 2**62


class Wiring:
    def __init__(self, streams: Sequence[Stream]) -> None:
        self.signals = [stream.signals for stream in streams]
        self.feeds = [{signal.counter for signal in signals if signal.op == SYNC} for signals in self.signals]
        self.neighbours: list[set[int]] = [{core} for core in range(len(streams))]
        for core, signals in enumerate(self.signals):
            for peer in {signal.peer for signal in signals}:
                self.neighbours[core].add(peer)
                self.neighbours[peer].add(core)


class Progress:
    """Runs every core as far as it can go, and at most `limits` signals.

    A core with no limit is free: it never keeps another waiting. With `generous`, a core becomes free when it reaches
    its limit, so the others get at least as far as they could.
    """

    def __init__(
        self, wiring: Wiring, limits: Mapping[int, int], generous: bool = False, held: int | None = None
    ) -> None:
        self.done = dict.fromkeys(limits, 0)
        self.tokens: defaultdict[int, int] = defaultdict(int)
        self.turns: list[tuple[int, int]] | None = None
        """If set, gets each core that ran and how far, in an order that a real run could take."""
        self._wiring, self._limits, self._generous, self._held = wiring, dict(limits), generous, held
        self._free = set(range(len(wiring.signals))) - limits.keys()
        for core in self._free:
            self.tokens.update(dict.fromkeys(wiring.feeds[core], _ENDLESS))

    def allow(self, core: int, limit: int) -> None:
        self._limits[core] = limit
        self.run([core])

    def run(self, cores: Iterable[int]) -> None:
        waiting = dict.fromkeys(cores)
        while waiting:
            core = waiting.popitem()[0]
            if core not in self._free:
                self._advance(core, waiting)
                if self._generous and core != self._held and self.done[core] == self._limits[core]:
                    self._free.add(core)
                    self.tokens.update(dict.fromkeys(self._wiring.feeds[core], _ENDLESS))
                    waiting.update(dict.fromkeys(self._wiring.neighbours[core]))

    def _advance(self, core: int, waiting: dict[int, None]) -> None:
        signals, tokens, at, limit = self._wiring.signals[core], self.tokens, self.done[core], self._limits[core]
        while at < limit:
            op, peer, counter, amount, _ = signals[at % len(signals)]
            if op == SYNC:
                tokens[counter] += 1
                waiting[counter // COUNTERS] = None
            elif op == WAIT:
                if tokens[counter] < amount:
                    break
                tokens[counter] -= amount
            elif peer not in self._free:
                if not self._is_ready(peer, core, RECV if op == SEND else SEND):
                    break
                if self.turns is not None:
                    self.turns += [(core, at), (peer, self.done[peer]), (core, at + 1), (peer, self.done[peer] + 1)]
                self.done[peer] += 1
                waiting[peer] = None
            at += 1
        self.done[core] = at
        if self.turns is not None:
            self.turns.append((core, at))

    def _is_ready(self, core: int, peer: int, op: int) -> bool:
        signals, at = self._wiring.signals[core], self.done[core]
        return core != peer and at < self._limits[core] and signals[at % len(signals)][:2] == (op, peer)


def one_pass(wiring: Wiring) -> Progress:
    progress = Progress(wiring, dict(enumerate(map(len, wiring.signals))))
    progress.turns = []
    progress.run(reversed(range(len(wiring.signals))))
    return progress
