"""The orders that accesses to the same bytes must keep, read off one possible run."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hwassets.pim.formats.streams import Access, Stream


class Order(NamedTuple):
    """`first` must happen before `then`, which is of the same iteration or the next."""

    first: Access
    then: Access
    iterations_later: int


def in_run_order(streams: Sequence[Stream], turns: Sequence[tuple[int, int]]) -> list[Access]:
    """Returns the accesses of a whole pass, in the order in which one run made them."""
    taken, ordered = [0] * len(streams), []
    for core, signals in turns:
        accesses = streams[core].accesses
        end = bisect_right(accesses, signals, taken[core], key=lambda access: access.signals_before)
        ordered += accesses[taken[core] : end]
        taken[core] = end
    return ordered


def required_orders(accesses: list[Access]) -> Iterator[Order]:
    """Yields the orders that rule out races; all others follow from them.

    Each access must follow the last store to its bytes, and each load must precede the next store.
    """
    edges = sorted({edge for access in accesses if access.stores for edge in (access.start, access.end)})
    for access, store, wraps in _nearest_stores(accesses, edges, loads_only=False):
        yield Order(store, access, wraps)
    for access, store, wraps in _nearest_stores(accesses[::-1], edges, loads_only=True):
        yield Order(access, store, wraps)


def _nearest_stores(accesses: list[Access], edges: list[int], loads_only: bool) -> Iterator[tuple[Access, Access, int]]:
    """Pairs each access with the nearest earlier stores to its bytes by other cores.

    The third value is 1 if the store belongs to the pass before.
    """
    count = len(accesses)
    spans = [(bisect_right(edges, access.start), bisect_right(edges, access.end - 1) + 1) for access in accesses]
    owners = [-1] * (len(edges) + 1)  # by the span between two edges: its store's place in two passes
    for place, (access, (low, high)) in enumerate(zip(accesses, spans, strict=True)):
        if access.stores:
            owners[low:high] = [place] * (high - low)
    for place, (access, (low, high)) in enumerate(zip(accesses, spans, strict=True), count):
        if not (loads_only and access.stores):
            found = owners[low:high] if high - low == 1 else sorted(set(owners[low:high]))
            nearest = {(accesses[owner % count].core, owner < count): owner for owner in found if owner >= 0}
            for (core, wraps), owner in nearest.items():
                if core != access.core:
                    yield access, accesses[owner % count], int(wraps)
        if access.stores:
            owners[low:high] = [place] * (high - low)


def shared_loads(orders: Sequence[Order]) -> list[list[Access]]:
    """The loads of each store that at least two other cores read."""
    readers: dict[Access, list[Access]] = {}
    for first, then, later in orders:
        if not then.stores and not later:
            readers.setdefault(first, []).append(then)
    return [loads for loads in readers.values() if len({load.core for load in loads}) > 1]
