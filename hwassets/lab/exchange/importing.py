"""Takes an export into a lab, in one transaction. Its sources are read again, by this lab's own readers."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from msgspec.structs import replace

from hwassets.base.archives import extracted, is_archive
from hwassets.base.content import Content
from hwassets.base.errors import Refusal, naming
from hwassets.base.hashes import sha256_of
from hwassets.base.readers import Batch
from hwassets.lab.exchange.carried_renames import keep_their_devices, renames_to_adopt
from hwassets.lab.exchange.index import CarriedBuild, CarriedSource, Index, read_index
from hwassets.lab.exchange.renaming import follow_names
from hwassets.lab.extraction.reading import identify, read_source, stage_copy
from hwassets.lab.intake.growth import continues_forgotten, started_by, surviving_correction
from hwassets.lab.intake.renaming import add_rename
from hwassets.lab.lab import Lab, Transaction
from hwassets.lab.partitions import Partition
from hwassets.lab.storage import entries
from hwassets.lab.storage.entries import Assertions, Materialized, SourceRead, Stored
from hwassets.lab.storage.sources import Source
from hwassets.lab.storage.state import State
from hwassets.lab.storage.store import Staging

_MAX_MEMBERS = 5_000_000


@dataclass
class Imported:
    sources: int = 0
    builds: int = 0
    acceptances: int = 0
    renames: int = 0
    known: int = 0
    """The sources and builds that the lab had already."""
    warnings: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)


def import_archive(lab: Lab, path: Path) -> Imported:
    """Does not publish. A damaged archive changes nothing; what this lab cannot read is left out, and listed."""
    content, done = Content(path), Imported()
    with naming(path):
        if not is_archive(content):
            raise Refusal("it is not a tar archive; `hwassets ingest` reads single files")
        with lab.store.staging() as staging, extracted(content, _MAX_MEMBERS, staging.folder) as folder:
            index, unpacked, state = read_index(folder), _Unpacked(lab, staging, folder, done), lab.state()
            grew_from = _grew_from(index)
            readings = [
                unpacked.read(one, _shorter_versions_here(state, grew_from, one))
                for one in index.sources
                if not one.grew_into and _key(one) not in state.sources
            ]
            builds = [
                unpacked.build(one)
                for one in index.builds
                if one.built.materialization_id not in state.materializations
            ]
            renames = renames_to_adopt(lab, index, done.warnings)
            with lab.transaction(staging) as transaction:
                for rename in renames:
                    add_rename(transaction, rename)
                done.renames = len(renames)
                _add_sources(transaction, index, {reading.source_id: reading for reading in readings if reading}, done)
                keep_their_devices(transaction, index)
                _add_acceptances(transaction, index, done)
                transaction.git = transaction.state.graph.news_in(index.git)
                named = follow_names(transaction, lab.catalog, index, [one for one in builds if one], done.warnings)
                _add_builds(transaction, index, named, done)
    return done


def _key(source: CarriedSource) -> str:
    return source.added.source_id


def _grew_from(index: Index) -> dict[str, list[str]]:
    """Returns the ids of the versions that grew into each of the archive's logs."""
    shorter: dict[str, list[str]] = {}
    for source in index.sources:
        for longer in source.grew_into:
            shorter.setdefault(longer, []).append(_key(source))
    return shorter


def _shorter_versions_here(state: State, grew_from: dict[str, list[str]], log: CarriedSource) -> list[Source]:
    """Returns what this lab may have of the log's start: the versions that the other lab had, and any at its path."""
    keys, waiting = set[str](), [_key(log)]
    while waiting:
        if (key := waiting.pop()) not in keys:
            keys.add(key)
            waiting += grew_from.get(key, [])
    return state.versions_at(log.added.path) + [state.sources[key] for key in keys if key in state.sources]


class _Unpacked:
    """Checks the archive's files, and stages them."""

    def __init__(self, lab: Lab, staging: Staging, folder: Path, done: Imported) -> None:
        self._catalog, self._staging, self._folder, self._done = lab.catalog, staging, folder, done
        self._tables = {table.name: table for table in lab.catalog.tables}
        self._assets = {asset.name for domain in lab.catalog.domains for asset in domain.assets}

    def read(self, source: CarriedSource, shorter: list[Source]) -> SourceRead | None:
        content = Content(self._file(source.reading.copy), source.added.path)
        sha256, size = identify(content)
        if (sha256, size) != (source.added.sha256, source.added.bytes):
            raise Refusal(f"it is damaged: its copy of {source.added.path} is another file")
        if continues_forgotten(started_by(shorter, content, size)):
            self._done.warnings.append(
                f"{source.added.path} was forgotten in this lab when it was shorter, and stays out"
            )
            return None
        copy = stage_copy(self._staging, content, _key(source), sha256)
        reading = read_source(content, _key(source), copy, self._catalog, self._staging).entry
        if reading.status != "refused":
            return reading
        self._done.failures.append(
            f"{source.added.path} is left out, since this lab cannot read it: {reading.message}. The other lab read "
            f"it as {source.reading.kind}; if that is a plugin's, load the plugin and import again"
        )
        return None

    def build(self, carried: CarriedBuild) -> CarriedBuild | None:
        built = carried.built
        is_known = built.asset in self._assets or (built.accumulates and built.tables)  # as of the other lab's suite
        if not is_known or any(file.table not in self._tables for file in built.tables):
            self._done.failures.append(
                f"{built.asset} [{built.partition}] is left out, since this lab has no such asset; load its plugin and "
                "import again"
            )
            return None
        if not carried.has_files:
            return carried
        try:
            tables = self._staging.stage_tables(self._batches(built))
        except (pa.ArrowException, TypeError, UnicodeDecodeError) as error:
            raise Refusal(f"its rows of {built.asset} do not fit this release's tables ({error})") from error
        artifacts = {
            name: self._staging.stage(self._file(stored), "artifacts", Path(stored.path).suffix)
            for name, stored in built.artifacts.items()
        }
        return CarriedBuild(replace(built, tables=tables, artifacts=artifacts))

    def _batches(self, built: Materialized) -> Iterator[Batch]:
        for file in built.tables:
            rows = pq.ParquetFile(self._file(file.file)).read()
            rows.validate(full=True)
            yield self._tables[file.table], rows

    def _file(self, stored: Stored | None) -> Path:
        path = self._folder / stored.path if stored else None
        if not (stored and path and path.exists() and sha256_of(path) == stored.sha256):
            raise Refusal(
                f"it is cut short or damaged: {stored.path if stored else 'a file'} is missing or has changed"
            )
        return path


def _add_sources(transaction: Transaction, index: Index, readings: dict[str, SourceRead], done: Imported) -> None:
    state, taken = transaction.state, set(readings)
    taken.update(key for one in index.sources if (key := _key(one)) in state.sources and _is_usable(state, key))
    for one in sorted(index.sources, key=lambda one: -(one.added.bytes or 0)):
        # A shorter version has no file, and is safe to have only below a longer one.
        if taken.intersection(one.grew_into) and _key(one) not in state.sources:
            taken.add(_key(one))
    paths = _local_paths(state, index)
    for one in index.sources:
        if known := state.sources.get(key := _key(one)):
            done.known += not one.grew_into
            theirs = one.corrected.over(one.added.asserted).over(Assertions(device=one.added.folder_device))
            if known.forgotten and not one.grew_into:
                done.warnings.append(f"{one.added.path} was forgotten in this lab, and stays out")
            elif not one.grew_into and theirs != known.assertions:
                done.warnings.append(f"{known.added.path} is here already, and keeps its device, run, time and labels")
        elif key in taken:
            done.sources += not one.grew_into
            transaction.add(replace(one.added, path=paths[one.added.path], imported_from=index.lab))
            transaction.add(readings.get(key, one.reading))
            if one.corrected != Assertions():
                transaction.add(entries.Relabelled(source_id=key, correction=one.corrected))
    new = {entry.source_id for entry in transaction.entries if isinstance(entry, entries.SourceAdded)}
    for seen in (seen for seen in index.sightings if seen.source_id in new):
        transaction.add(replace(seen, path=paths[seen.path]))
    _add_growth(transaction, index, taken)
    _keep_corrections(transaction, new)


def _add_growth(transaction: Transaction, index: Index, taken: set[str]) -> None:
    state = transaction.state
    for one in (one for one in index.sources if _key(one) in taken):
        shorter = state.sources[_key(one)]
        for longer in (state.sources[key] for key in one.grew_into if key in taken and key not in shorter.grew_into):
            if (longer.added.bytes or 0) <= (shorter.added.bytes or 0):
                raise Refusal(f"it is damaged: it says that {one.added.path} grew into a file that is no longer")
            transaction.add(entries.SourceGrew(source_id=shorter.source_id, into=longer.source_id))


def _keep_corrections(transaction: Transaction, new: set[str]) -> None:
    """What `relabel` said of a log here holds for the longer version that the other lab has."""
    state = transaction.state
    for source in (source for source in state.live_sources() if source.source_id in new):
        own = [shorter for shorter in state.shorter_versions(source) if shorter.source_id not in new]
        if earlier := max(own, key=lambda shorter: shorter.added.bytes or 0, default=None):
            correction = surviving_correction(earlier, source.added.asserted)
            if correction.over(source.corrected) != source.corrected:
                transaction.add(entries.Relabelled(source_id=source.source_id, correction=correction))


def _add_acceptances(transaction: Transaction, index: Index, done: Imported) -> None:
    state = transaction.state
    for acceptance in (one for one in index.acceptances if one.change_id not in state.acceptances):
        if acceptance.change_id in state.taken_back:
            done.warnings.append(f"the acceptance {acceptance.change_id} was taken back in this lab, and stays out")
        else:
            transaction.acceptances.append(acceptance)
            done.acceptances += 1


def _is_usable(state: State, key: str) -> bool:
    return key in state.sources and not state.sources[key].forgotten and not state.sources[key].is_refused


def _local_paths(state: State, index: Index) -> dict[str, str]:
    """A file keeps its path unless this lab has another file there, which it would seem to replace."""
    theirs = set(map(_key, index.sources))

    def local(path: str) -> str:
        here = state.versions_at(path)
        is_taken = any(one.source_id not in theirs and one.added.imported_from != index.lab for one in here)
        return f"lab-{index.lab}/{path.lstrip('/')}" if is_taken else path

    return {path: local(path) for path in {*(s.path for s in index.sightings), *(s.added.path for s in index.sources)}}


def _add_builds(transaction: Transaction, index: Index, builds: list[CarriedBuild], done: Imported) -> None:
    state = transaction.state
    done.known += sum(one.has_files and one.built.materialization_id in state.materializations for one in index.builds)
    hosts = {(b.partition.device, b.host) for b in state.live_materializations() if b.accumulates}
    dropped_here = state.retracted - {one.built.materialization_id for one in index.builds if one.is_dropped}
    left_out, shared = 0, set[str | None]()
    for one in (one for one in builds if one.built.materialization_id not in state.materializations):
        device, config = one.built.partition
        built = replace(one.built, partition=Partition(state.renames.device(device), config))
        has_inputs = all(key in state.materializations and key not in dropped_here for key in built.inputs)
        if not (has_inputs and all(_is_usable(state, key) for key in built.sources)):
            left_out += one.has_files
            continue
        current = state.current.get((built.asset, built.partition))
        stays = current is not None and not (current.imported_from and current.at < built.at)
        is_history = built.is_history or built.is_imported or stays
        transaction.add(
            replace(built, extends=None, dagster_run_id=None, imported_from=index.lab, is_history=is_history)
        )
        if one.is_dropped:
            transaction.add(entries.Forgotten(target=built.materialization_id))
        done.builds += one.has_files and (built.accumulates or not stays)
        device = built.partition.device
        if built.accumulates and (device, built.host) not in hosts and any(device == other for other, _ in hosts):
            shared.add(device)
    if left_out:
        done.warnings.append(f"{left_out:,} of its results are left out, with the files that they were built on")
    done.warnings += [
        f"the device {device!r} now has measurements from several hosts, which are judged as one series; "
        "`hwassets forget ID` drops one"
        for device in sorted(map(str, shared))
    ]
