"""Why a pass did not end, and whether the signals of one that did match up."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from hwassets.pim.formats.isa import COUNTERS, NAMES, RECV, SEND, SYNC, WAIT
from hwassets.pim.formats.streams import Signal
from hwassets.pim.verify.findings import Finding
from hwassets.pim.verify.progress import Progress, Wiring


def deadlocks(wiring: Wiring, progress: Progress) -> Iterator[Finding]:
    """Yields the causes of a deadlock: cycles, and cores that wait for a signal that will never come."""
    stuck = {core: wiring.signals[core][at] for core, at in progress.done.items() if at < len(wiring.signals[core])}
    left = {core: Counter(map(_offer, wiring.signals[core][progress.done[core] :])) for core in stuck}
    needs: dict[int, int] = {}
    for core, signal in stuck.items():
        if signal.op == WAIT:
            givers = [other for other in stuck if left[other][SYNC, signal.counter]]
            total = progress.tokens[signal.counter] + sum(left[other][SYNC, signal.counter] for other in givers)
            lack = total < signal.amount and f"only {total} can come in one pass"
        else:
            givers = [signal.peer] if left.get(signal.peer, Counter())[SEND + RECV - signal.op, core] else []
            lack = not givers and f"core {signal.peer} has no {'recv' if signal.op == SEND else 'send'} left for it"
        if lack:
            kind = f"unmatched_{NAMES[signal.op]}"
            yield Finding("deadlock", kind, f"{_blocked(core, signal)}, and {lack}", core, signal.pc, iteration=0)
        else:
            needs[core] = givers[0]
    while needs:
        path = [next(iter(needs))]
        while path[-1] in needs:
            path.append(needs.pop(path[-1]))
        if cycle := path[path.index(path[-1]) : -1]:
            first, second = cycle[0], cycle[1 % len(cycle)]
            message = "a cycle: " + "; ".join(_blocked(core, stuck[core]) for core in cycle)
            yield Finding("deadlock", "cycle", message, first, stuck[first].pc, second, stuck[second].pc, iteration=0)


def _offer(signal: Signal) -> tuple[int, int]:
    return signal.op, signal.counter if signal.op >= WAIT else signal.peer


def _blocked(core: int, signal: Signal) -> str:
    if signal.op == WAIT:
        return f"core {core} at pc {signal.pc} waits for {signal.amount} on counter {signal.counter % COUNTERS}"
    return f"core {core} at pc {signal.pc} {'sends to' if signal.op == SEND else 'receives from'} core {signal.peer}"


def size_mismatches(wiring: Wiring) -> Iterator[Finding]:
    channels: defaultdict[tuple[int, int], tuple[list[Signal], list[Signal]]] = defaultdict(lambda: ([], []))
    for core, signals in enumerate(wiring.signals):
        for signal in signals:
            if signal.op < WAIT:
                channels[(core, signal.peer) if signal.op == SEND else (signal.peer, core)][signal.op - SEND].append(
                    signal
                )
    for (sender, receiver), sides in channels.items():
        for send, recv in zip(*sides, strict=False):
            if send.amount != recv.amount:
                message = (
                    f"core {sender} at pc {send.pc} sends {send.amount} bytes, "
                    f"and core {receiver} at pc {recv.pc} receives {recv.amount}"
                )
                yield Finding(
                    "invalid", "size_mismatch", message, sender, send.pc, receiver, recv.pc, None, send.amount, 0
                )


def leaked_tokens(wiring: Wiring, progress: Progress) -> Iterator[Finding]:
    """Finds tokens that are left after a whole pass. They would let a wait of the next iteration pass early."""
    last = {s.counter: (core, s) for core, signals in enumerate(wiring.signals) for s in signals if s.op == SYNC}
    for counter, (core, signal) in last.items():
        if surplus := progress.tokens[counter]:
            message = (
                f"counter {counter % COUNTERS} of core {signal.peer} gets {surplus} more in each pass than its waits "
                f"take; core {core} signals it at pc {signal.pc}"
            )
            yield Finding("invalid", "leaked_tokens", message, core, signal.pc, signal.peer, iteration=0)
