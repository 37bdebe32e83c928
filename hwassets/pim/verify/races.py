"""Whether each required order holds in every schedule: with the first access held back, can the second happen?"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from hwassets.pim.formats.streams import Stream
from hwassets.pim.verify.conflicts import Order
from hwassets.pim.verify.findings import Finding
from hwassets.pim.verify.progress import Progress, Wiring

_HORIZONS = (3, 24)
_STEPS_AFTER_A_RACE = 10_000_000


def races(wiring: Wiring, orders: Sequence[Order]) -> Iterator[Finding]:
    by_core: defaultdict[int, list[Order]] = defaultdict(list)
    found = steps = 0
    for order in orders:
        if order.iterations_later and not order.then.stores:  # some run loads it before any store of its pass
            found += 1
            yield _finding("race", Order(order.first, order.then, 0))
        else:
            by_core[order.first.core].append(order)
    everyone = range(len(wiring.signals))
    for core, own in sorted(by_core.items()):
        own.sort(key=lambda order: order.first.pc)
        # Most orders follow from the core's neighbours alone, which keeps the work linear.
        near = wiring.neighbours[core].union(order.then.core for order in own)
        doubted = _broken(wiring, core, own, near, _HORIZONS[0], generous=True)
        for horizon in _HORIZONS:
            if not doubted or (found and steps > _STEPS_AFTER_A_RACE):
                break
            steps += 2 * horizon * sum(map(len, wiring.signals))
            real = dict.fromkeys(_broken(wiring, core, doubted, everyone, horizon, generous=False))
            found += len(real)
            yield from (_finding("race", order) for order in real)
            doubted = _broken(
                wiring, core, [order for order in doubted if order not in real], everyone, horizon, generous=True
            )
        yield from (_finding("unproven", order) for order in doubted)


def _broken(
    wiring: Wiring, held: int, orders: list[Order], cores: Collection[int], passes: int, generous: bool
) -> list[Order]:
    if not orders:
        return []
    limits = {core: passes * len(wiring.signals[core]) for core in cores} | {held: 0}
    progress, broken = Progress(wiring, limits, generous, held), []
    progress.run(cores)
    for order in orders:
        first, then, later = order
        progress.allow(held, first.signals_before)
        if progress.done[then.core] >= then.signals_before + later * len(wiring.signals[then.core]):
            broken.append(order)
    return broken


def _finding(verdict: str, order: Order) -> Finding:
    first, then, later = order
    kind = "read_before_ready" if not then.stores else "conflicting_stores" if first.stores else "overwrite_before_read"
    if verdict != "race":
        kind = "undecided_order"
    start, end = max(first.start, then.start), min(first.end, then.end)
    does, did = ("store" if access.stores else "load" for access in (then, first))
    message = (
        f"core {then.core} at pc {then.pc} {'can' if verdict == 'race' else 'may be able to'} "
        f"{does} [{start}, {end}) in iteration {later} "
        f"before core {first.core} at pc {first.pc} {did}s them in iteration 0"
    )
    return Finding(verdict, kind, message, then.core, then.pc, first.core, first.pc, start, end - start, later)


def unknown_addresses(streams: Sequence[Stream]) -> Iterator[Finding]:
    """Reports the accesses whose address is unknown, if another core could conflict with them."""
    users = {core for core, stream in enumerate(streams) if stream.accesses or stream.unknown}
    writers = {
        core for core in users if any(access.stores for access in streams[core].accesses + streams[core].unknown)
    }
    for access in (access for stream in streams for access in stream.unknown):
        if (users if access.stores else writers) - {access.core}:
            message = f"core {access.core} at pc {access.pc} uses an address from memory, or one that varies"
            yield Finding(
                "unproven", "unknown_address", message, access.core, access.pc, bytes=access.end - access.start
            )
