"""Mends a manifest with damaged or missing files. Each comes back from its second copy, or is reconstructed."""

import shutil
import uuid
from dataclasses import dataclass, field
from pathlib import Path

from hwassets.base.errors import HwassetsError
from hwassets.base.files import write_whole
from hwassets.lab.folder.snapshots import published_transactions
from hwassets.lab.lab import Lab
from hwassets.lab.storage.entries import Forgotten, StoredTransaction
from hwassets.lab.storage.manifest import read_transaction
from hwassets.lab.storage.state import State
from hwassets.lab.upkeep.reconstruction import LOST, Reconstruction


@dataclass
class Repaired:
    recovered: list[str] = field(default_factory=list)
    lost: list[str] = field(default_factory=list)
    kept: list[Path] = field(default_factory=list)
    """Where the damaged files are now, and the stored files that only they referred to."""


def repair(lab: Lab) -> Repaired:
    """Does not publish."""
    manifest, done = lab.manifest, Repaired()
    with lab.lock("publish"), lab.lock("store"):
        lab.read_whole_manifest()
        numbers = range(
            1, max(manifest.last_number(), manifest.recorded_length(), published_transactions(lab.paths)) + 1
        )
        transactions = {number: read_transaction(manifest.path(number)) for number in numbers}
        is_garbled = None not in transactions.values() and _sum_of(transactions) is None
        for number, transaction in transactions.items():
            if (transaction is None or is_garbled) and (copy := read_transaction(manifest.copy_path(number))) not in (
                None,
                transaction,
            ):
                _keep(lab, manifest.path(number), done)
                write_whole(manifest.path(number), manifest.copy_path(number).read_bytes())
                transactions[number] = copy
                done.recovered.append(f"all of {manifest.path(number)}, from its second copy")
        if None not in transactions.values():
            if (state := _sum_of(transactions)) is None:
                raise HwassetsError(f"the files in {manifest.folder} contradict each other; restore them from a backup")
            if lab.store.settled_files() <= state.named_files.key_set():
                return done
            transactions[len(transactions) + 1] = (
                None  # those files are of later transactions, which left no other trace
            )
        reconstruction = _reconstruct(lab, transactions, done)
        manifest.record_repair()
        lab.read_whole_manifest()
    _renew_lineage(lab)
    done.recovered += reconstruction.recovered
    done.lost += reconstruction.losses(lab.state())
    return done


def _sum_of(transactions: dict[int, StoredTransaction | None]) -> State | None:
    """Returns None if they contradict each other."""
    state = State()
    try:
        for transaction in filter(None, transactions.values()):
            state.replay(transaction)
    except KeyError:
        return None
    return state


def _reconstruct(lab: Lab, transactions: dict[int, StoredTransaction | None], done: Repaired) -> Reconstruction:
    """The first lost transaction is given all that can be recovered, and the others are left empty."""
    lost, state = [number for number, transaction in transactions.items() if transaction is None], State()
    for transaction in filter(None, map(transactions.get, range(1, lost[0]))):
        state.replay(transaction)
    later = [transaction for number, transaction in transactions.items() if transaction and number > lost[0]]
    with lab.store.staging() as staging:
        reconstruction = Reconstruction(lab, staging, state, later, published_transactions(lab.paths) >= lost[-1])
        first = reconstruction.stand_in()
        for transaction in later:
            state.replay(transaction)
        for name in sorted(lab.store.settled_files() - state.named_files.key_set()):
            _keep(lab, lab.store.root / name, done, moves=True)
        for number in lost:
            _keep(lab, lab.manifest.path(number), done)
            empty = StoredTransaction(transaction_id=uuid.uuid4().hex, at=first.at, entries=[])
            lab.manifest.append(number, first if number == lost[0] else empty)
        lab.manifest.record_length(len(transactions))
    return reconstruction


def _renew_lineage(lab: Lab) -> None:
    """Retracts each imported build whose list of sources extends a lost one. The transaction makes it again, whole."""
    with lab.transaction() as transaction:
        state = transaction.state
        for current in list(state.current.values()):
            link = current
            while link.extends:
                link = state.materializations[link.extends]
            if link.asset == LOST:
                transaction.add(Forgotten(target=current.materialization_id))


def _keep(lab: Lab, path: Path, done: Repaired, moves: bool = False) -> None:
    if path.exists():
        target = lab.store.root / "damaged" / f"{uuid.uuid4().hex[:8]}-{path.name}"
        target.parent.mkdir(exist_ok=True)
        done.kept.append(path.rename(target) if moves else shutil.copyfile(path, target))
