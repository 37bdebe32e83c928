"""The store's immutable files, named by their content, and the private folders where they are written first."""

import os
import shutil
import uuid
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from filelock import Timeout

from hwassets.base.errors import HwassetsError
from hwassets.base.files import files_of, remove, size_of, sync
from hwassets.base.hashes import sha256_of
from hwassets.base.parquet import ParquetSink
from hwassets.base.readers import Batch
from hwassets.base.tables import Table
from hwassets.lab.partitions import Partition
from hwassets.lab.storage.entries import Stored, TableFile
from hwassets.lab.storage.locks import file_lock

AREAS = ("sources", "tables", "artifacts")
_ADOPTING = ".adopting"
_CHECKED: dict[str, pa.Schema] = {}  # spares a thousand small files the same check


class Staging:
    """One writer's files. They are invisible until a transaction moves them into the store."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.staged: dict[str, Path] = {}

    def scratch(self) -> Path:
        return self.folder / uuid.uuid4().hex

    def stage(self, path: Path, area: str, suffix: str = "", name: str | None = None) -> Stored:
        sha256 = sha256_of(path)
        stored = Stored(path=f"{area}/{name or sha256}{suffix}", sha256=sha256, bytes=size_of(path))
        for file in files_of(path):
            file.chmod(0o444)
        self.staged[stored.path] = path
        return stored

    def discard(self, stored: Stored) -> None:
        """Leaves a staged file out of the transaction. It stays readable until the staging folder goes."""
        del self.staged[stored.path]

    def flush(self) -> None:
        """Syncs from many threads, so that the file system can flush the files together."""
        parts = [part for path in self.staged.values() for part in (path, *path.rglob("*"))]
        with ThreadPoolExecutor(16) as pool:
            list(pool.map(sync, parts))

    def stage_tables(self, batches: Iterable[Batch]) -> list[TableFile]:
        sinks: dict[str, ParquetSink] = {}
        partitions: dict[str, Counter[Partition]] = {}
        lines: dict[str, int] = {}
        tables: dict[str, Table] = {}
        runs: defaultdict[str, list[str]] = defaultdict(list)
        stated: defaultdict[str, set[str]] = defaultdict(set)
        commits: defaultdict[str, set[str]] = defaultdict(set)
        try:
            for table, batch in batches:
                if batch.num_rows:
                    if table.name not in sinks:
                        _check_columns(table, batch.schema)
                        sinks[table.name], partitions[table.name] = ParquetSink(self.scratch()), Counter()
                    sinks[table.name].write(batch)
                    partitions[table.name].update(_count_partitions(batch))
                    tables[table.name] = table
                    if batch.schema.get_field_index("source_line") >= 0:
                        lines[table.name] = max(lines.get(table.name, 0), pc.max(batch["source_line"]).as_py() or 0)
                    if _states(batch, "run_id") and len(runs[table.name]) < 2:
                        named = runs[table.name] + batch["run_id"].drop_null().unique()[:2].to_pylist()
                        runs[table.name] = list(dict.fromkeys(named))[:2]
                    stated[table.name].update(name for name in ("labels", "measured_at") if _states(batch, name))
                    if _states(batch, "labels"):
                        labelled = pc.map_lookup(batch["labels"], pa.scalar("commit"), "last")
                        commits[table.name].update(labelled.drop_null().unique().to_pylist())
        finally:
            for sink in sinks.values():
                sink.close()
        return [
            TableFile(
                table=name,
                file=self.stage(sink.path, "tables", ".parquet"),
                partitions=list(partitions[name].items()),
                last_line=lines.get(name),
                deviceless="device" not in tables[name].names,
                aside=tables[name].aside,
                runs=runs[name],
                has_labels="labels" in stated[name],
                has_times="measured_at" in stated[name],
                commits=sorted(commits[name]),
            )
            for name, sink in sinks.items()
        ]


class Store:
    def __init__(self, root: Path) -> None:
        self.root = root
        self._staging = root / "staging"

    def path(self, stored: Stored) -> Path:
        return self.root / stored.path

    def has(self, stored: Stored) -> bool:
        path = self.path(stored)
        return path.exists() and size_of(path) == stored.bytes

    def is_intact(self, stored: Stored) -> bool:
        return self.has(stored) and sha256_of(self.path(stored)) == stored.sha256

    def verified(self, stored: Stored) -> Path:
        if not self.is_intact(stored):
            raise HwassetsError(f"{self.path(stored)} is missing or damaged; run `hwassets rebuild` to make it again")
        return self.path(stored)

    @contextmanager
    def staging(self) -> Iterator[Staging]:
        folder = self._staging / uuid.uuid4().hex
        with file_lock(folder.with_suffix(".lock")):  # tells `abandoned` that the writer lives
            try:
                folder.mkdir()
                yield Staging(folder)
            finally:
                shutil.rmtree(folder, ignore_errors=True)
                folder.with_suffix(".lock").unlink(missing_ok=True)

    def adopt(self, staging: Staging, stored: Stored) -> None:
        """Moves a staged file into place. The caller holds the store's lock, which keeps `gc` away."""
        if source := staging.staged.pop(stored.path, None):
            target = self.path(stored)
            target.parent.mkdir(exist_ok=True)
            if not (target.is_dir() and self.is_intact(stored)):
                if target.is_dir():
                    remove(target)
                source.replace(target)

    @contextmanager
    def adopting(self, staging: Staging | None) -> Iterator[None]:
        """Lists the staged files until their transaction is stored, so that those of a failed one can be freed."""
        if staging is None or not staging.staged:
            yield
            return
        listing = staging.folder.with_suffix(_ADOPTING)
        listing.write_text("\n".join(staging.staged))
        yield
        listing.unlink()

    def adoption_lists(self) -> list[Path]:
        return list(self._staging.glob(f"*{_ADOPTING}"))

    def files(self) -> set[str]:
        """Every stored file and folder, named as the manifest names it."""
        areas = [area for area in AREAS if (self.root / area).is_dir()]
        listings = {area: os.listdir(self.root / area) for area in areas}  # noqa: PTH208  # a Path each is slow
        return {f"{area}/{name}" for area, names in listings.items() for name in names if name[0] != "."}

    def settled_files(self) -> set[str]:
        """Returns the files that the manifest must name: all but those of failed and unfinished transactions."""
        files = self.files()
        for listing in self.adoption_lists():
            with suppress(FileNotFoundError):
                files.difference_update(listing.read_text(errors="replace").split("\n"))
        return files

    def sync_names(self) -> None:
        for folder in (*(self.root / area for area in AREAS), self.root):
            if folder.is_dir():
                sync(folder)

    def abandoned(self) -> Iterator[Path]:
        """Yields the staging folders of writers that have died."""
        for folder in self._staging.glob("*/"):
            try:
                with file_lock(folder.with_suffix(".lock")).acquire(timeout=0):
                    yield folder
                    yield folder.with_suffix(".lock")
            except Timeout:
                continue


def _check_columns(table: Table, schema: pa.Schema) -> None:
    if table.version not in _CHECKED or not schema.equals(_CHECKED[table.version]):
        table.check_columns(schema)
        _CHECKED[table.version] = schema


def _states(batch: pa.Table, column: str) -> bool:
    return batch.schema.get_field_index(column) >= 0 and bool(batch[column].null_count < batch.num_rows)


def _count_partitions(batch: pa.Table) -> dict[Partition, int]:
    keys = [name for name in Partition._fields if batch.schema.get_field_index(name) >= 0]
    values = [batch[name].unique().to_pylist() if name in keys else [None] for name in Partition._fields]
    if all(len(distinct) == 1 for distinct in values):
        return {Partition(values[0][0], values[1][0]): batch.num_rows}
    counts = batch.select(keys).unify_dictionaries().group_by(keys, use_threads=False).aggregate([([], "count_all")])
    return {Partition(row.get("device"), row.get("config")): row["count_all"] for row in counts.to_pylist()}
