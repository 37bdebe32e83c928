"""The transactions so far: what each one touched, and by when it had arrived.

An *owner* is the id of a source or a build.
"""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import takewhile
from typing import NamedTuple

from hwassets.base.keys import fingerprint
from hwassets.lab.storage.commits import Growth
from hwassets.lab.storage.entries import Materialized, StoredTransaction
from hwassets.lab.storage.shelves import Shelf, Shelves

_TICK = timedelta(microseconds=1)


class Moment(NamedTuple):
    """When a transaction was stored."""

    after: int
    """The number of transactions before it."""
    at: datetime

    @property
    def base(self) -> datetime:
        """Its time less a tick for each earlier transaction. If that falls, a clock was wrong or was set back."""
        return self.at - self.after * _TICK


class Step(NamedTuple):
    """What is kept of a transaction."""

    transaction_id: str
    previous_id: str
    mark: str
    """A hash of its id and all earlier ones, which tells this history from one that `repair` has changed."""
    moment: Moment
    owners: set[str] | None
    """Those that it changed. None stands for all, as after a rename."""
    growth: Growth | None
    """What it added to the commits. None if it may have moved some."""
    builder: str | None
    """The name of a computed asset, if it holds nothing but builds of that asset."""


@dataclass
class _Ends:
    first_id: str = ""
    last: Step | None = None
    set_backs: list[Moment] = field(default_factory=list)
    """The moments whose base fell, and that no later one undercuts."""


class Timeline:
    def __init__(self, shelves: Shelves) -> None:
        self._steps: Shelf[str, Step] = shelves.shelf("steps", str, Step)
        self._arrivals: Shelf[str, Moment] = shelves.shelf("arrivals", str, Moment)
        self._ends = shelves.whole("ends", _Ends, _Ends())

    def __len__(self) -> int:
        return self._ends.last.moment.after + 1 if self._ends.last else 0

    def __contains__(self, transaction_id: str) -> bool:
        return transaction_id in self._steps

    @property
    def first_id(self) -> str:
        return self._ends.first_id

    @property
    def last_id(self) -> str:
        return self._ends.last.transaction_id if self._ends.last else ""

    @property
    def mark(self) -> str:
        """Stands for all transactions so far. `changed_since` takes it."""
        return f"{self.last_id} {self._ends.last.mark}" if self._ends.last else ""

    def backwards(self) -> Iterator[Step]:
        step = self._ends.last
        while step:
            yield step
            step = self._steps.get(step.previous_id)

    def changed_since(self, mark: str) -> set[str] | None:
        """Returns the owners that later transactions changed, or gave another arrival. None stands for all."""
        if (known := self._step_of(mark)) is None:
            return None
        changed, earliest = set[str](), datetime.max  # noqa: DTZ901
        for step in self.backwards():
            if step.moment.after > known.moment.after:
                earliest = min(earliest, step.moment.base)
            elif step.moment.base <= earliest:
                break
            if step.owners is None:
                return None
            changed |= step.owners
        return changed

    def growth_since(self, mark: str) -> Growth | None:
        """Returns what later transactions added to the commits, or None if they may have moved some."""
        if (known := self._step_of(mark)) is None:
            return None
        total = Growth(set(), set())
        for step in takewhile(lambda step: step.moment != known.moment, self.backwards()):
            if step.growth is None:
                return None
            total.commits.update(step.growth.commits)
            total.names.update(step.growth.names)
        return total

    def _step_of(self, mark: str) -> Step | None:
        transaction_id, _, own_mark = mark.partition(" ")
        known = self._steps.get(transaction_id)
        return known if known and known.mark == own_mark else None

    def added_in(self, owner: str) -> int:
        """Returns the number of transactions before the one that added it."""
        return self._arrivals[owner].after

    def arrived_by(self, owner: str) -> datetime:
        """Returns the time of its transaction. If a later one has an earlier time, it is put just before that."""
        own, set_backs = self._arrivals[owner], self._ends.set_backs
        later = bisect_right(set_backs, own.after, key=lambda moment: moment.after)
        return min(moment.base for moment in (own, *set_backs[later : later + 1])) + own.after * _TICK

    def note_arrival(self, owner: str, at: datetime) -> None:
        self._arrivals[owner] = Moment(len(self), at)

    def add(self, transaction: StoredTransaction, owners: set[str] | None, growth: Growth | None) -> None:
        ends, key, moment = self._ends, transaction.transaction_id, Moment(len(self), transaction.at)
        if ends.last and moment.base < ends.last.moment.base:
            while ends.set_backs and ends.set_backs[-1].base >= moment.base:
                ends.set_backs.pop()
            ends.set_backs.append(moment)
        ends.first_id = ends.first_id or key
        ends.last = Step(key, self.last_id, fingerprint(self.mark), moment, owners, growth, _only_builder(transaction))
        self._steps[key] = ends.last


def _only_builder(transaction: StoredTransaction) -> str | None:
    assets = {
        entry.asset if isinstance(entry, Materialized) and not entry.is_imported else None
        for entry in transaction.entries
    }
    has_more = transaction.acceptances or transaction.git or transaction.renames
    return assets.pop() if len(assets) == 1 and not has_more else None
