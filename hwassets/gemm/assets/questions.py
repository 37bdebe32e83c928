"""Answers `pick` and `shortlist` from a lab's warehouse, which they only read. It is cheap to import."""

import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from numpy.lib.npyio import NpzFile

from hwassets.base.errors import HwassetsError, UsageError
from hwassets.base.keys import slug
from hwassets.gemm.picker import shortlist as shortlists
from hwassets.gemm.picker import trained
from hwassets.gemm.picker.kernels import Kernel
from hwassets.gemm.picker.picks import Ranker, Result
from hwassets.gemm.picker.shapes import Shape
from hwassets.gemm.picker.sweep import Sweep, gather
from hwassets.lab.folder.paths import LabPaths
from hwassets.lab.folder.sql_files import shipped_sql
from hwassets.lab.querying.queries import connect_to, rows_of, tuples_of
from hwassets.lab.warehouse.limits import limit_memory_as_set
from hwassets.output.printing import listed

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

Record = dict[str, Any]
Warn = Callable[[str], None]

_TRAIN = "`hwassets materialize gemm_picker`"
_FAR = 2


class Where(NamedTuple):
    lab: Path | None
    device: str | None
    config: str | None

    def writing(self, path: Path | None, read: Path | None) -> "Where":
        if path and read and path.resolve() == read.resolve():
            raise UsageError(f"{path} would be both read and overwritten; write the result elsewhere")
        LabPaths(self.lab).refuse_own_data(path)
        return self

    @contextmanager
    def warehouse(self) -> Iterator["DuckDBPyConnection"]:
        paths = LabPaths(self.lab)
        with connect_to(paths) as database:
            limit_memory_as_set(database, paths)
            yield database

    def matching(self, partitions: list[Record]) -> list[Record]:
        wanted = {"device": self.device, "config": self.config}.items()
        return [one for one in partitions if all(x in (None, one[name], slug(one[name])) for name, x in wanted)]


def pick(
    where: Where,
    shapes: Sequence[Shape],
    batch: int,
    candidates: Path | None,
    top: int,
    warn: Warn,
    only_unmeasured: bool = False,
) -> tuple[list[Record], list[str]]:
    """Returns the picks, and a sentence for each shape that gets none. `batch` is for candidates that state none."""
    with where.warehouse() as database:
        built, offered = list(rows_of(database.execute(shipped_sql("gemm/assets/gemm_pickers")))), None
        if candidates:
            from hwassets.gemm.picker.user_tables import fitting, read_candidates

            entries, found = read_candidates(candidates, warn), where.matching(built)
            suited = [one for one in found if any(entry.fits(one["dtype"], one["layout"]) for entry in entries)]
            row = _trained(suited or found, built)
            offered = [
                (shape._replace(batch=batch) if shape.batch == 1 else shape, kernel)
                for shape, kernel in fitting(candidates, entries, row["dtype"], row["layout"], warn)
            ]
        else:
            row = _trained(where.matching(built), built)
        shapes = list(dict.fromkeys(shapes or (shape for shape, _ in offered or ())))
        results = _results(database, row, shapes)
    for remark in _remarks(row):
        warn(remark)
    with _opened(where, row) as picker:
        ranker = Ranker(picker, row["trained_on"], results, offered)
        ranked = {shape: ranker.rank(shape, top, only_unmeasured) for shape in shapes}
        empty = [shape for shape, own in ranked.items() if not own]
        done = list(filter(ranker.is_exhausted, empty)) if only_unmeasured else []
        unanswered = [ranker.why_none(shape) for shape in empty if shape not in done]
    if done:
        warn(f"nothing is left to measure on {listed(list(map(str, done)), 1)}")
    if far := [shape for shape, own in ranked.items() if own and own[0]["distance"] > _FAR]:
        warn(f"nothing was measured near {listed(list(map(str, far)), 1)}, so the picker's scores say little there")
    return [one for own in ranked.values() for one in own], unanswered


def shortlist(where: Where, count: int, weights: Path | None, warn: Warn) -> shortlists.Shortlist:
    from hwassets.gemm.picker.user_tables import read_weights

    with where.warehouse() as database:
        known = list(rows_of(database.execute("SELECT DISTINCT device, config FROM gemm_sources ORDER BY ALL")))
        row = _the_one(where.matching(known), known, "GEMM results", "ingest a sweep first")
        sweep = read_sweep(database, row["device"], row["config"])
    wanted = read_weights(weights, sweep.dtype, sweep.layout, warn) if weights else None
    return shortlists.shortlist(sweep, count, wanted)


def read_sweep(database: "DuckDBPyConnection", device: str | None, config: str | None) -> Sweep:
    result = database.execute(shipped_sql("gemm/assets/gemm_sweep"), {"device": device, "config": config})
    return gather(tuples_of(result))


def _results(
    database: "DuckDBPyConnection", row: Record, shapes: Sequence[Shape]
) -> defaultdict[Shape, dict[Kernel, Result]]:
    """The latest results of these shapes, which may be newer than the picker."""
    found = defaultdict[Shape, dict[Kernel, Result]](dict)
    sizes = {axis: sorted({getattr(shape, axis) for shape in shapes}) for axis in "mnk"}
    among = " AND ".join(f"{axis} IN ({', '.join(map(str, own))})" for axis, own in sizes.items())
    runs = f"FROM main.gemm_runs WHERE device = $device AND config = $config AND {among}"
    parameters = {"device": row["device"], "config": row["config"]}
    if not database.execute(f"SELECT 1 {runs} LIMIT 1", parameters).fetchall():
        return found
    # A filter on the mart itself would not keep it from reading the results of all shapes.
    query = f"""WITH gemm_runs AS NOT MATERIALIZED ({runs}), gemm_latest AS ({shipped_sql("gemm/marts/gemm_latest")})
        FROM ({shipped_sql("gemm/assets/gemm_sweep")}) ORDER BY tflops NULLS FIRST"""
    for m, n, k, batch, tflops, _, origin, _, _, *kernel in database.execute(query, parameters).fetchall():
        found[Shape(m, n, k, batch)][Kernel(*kernel)] = Result(tflops, origin)
    return found


def _trained(matching: list[Record], built: list[Record]) -> Record:
    row = _the_one([one for one in matching if one["sha256"]] or matching, built, "picker", f"train one with {_TRAIN}")
    if not row["sha256"]:
        raise HwassetsError(f"{_name(row)} has no picker, which is {row['note']}")
    if row["version"] != trained.VERSION:
        raise HwassetsError(f"the picker of {_name(row)} is another release's; train it again with {_TRAIN}")
    return row


def _the_one(matching: list[Record], known: list[Record], what: str, advice: str) -> Record:
    if len(matching) == 1:
        return matching[0]
    choices = "".join(f"\n  {_name(one)}" for one in matching or known)
    if matching:
        raise UsageError(f"choose one of these with --device and --config:{choices}")
    others = f" for that device and config; {advice}, or choose one of these:{choices}" if known else f"; {advice}"
    raise UsageError(f"the lab has no {what}{others}")


def _name(row: Record) -> str:
    return f"{row['device']} / {row['config']}"


def _remarks(row: Record) -> Iterator[str]:
    if row["out_of_date"]:
        yield f"the picker is out of date, since {row['out_of_date']}; train it again with {_TRAIN}"
    if row["note"]:
        yield row["note"]
    if row["beaten_by"]:
        yield f"on held-out shapes the picker does not beat {row['beaten_by']}; see `hwassets sql picker_scores`"


@contextmanager
def _opened(where: Where, row: Record) -> Iterator[trained.Picker]:
    path = LabPaths(where.lab).store / "artifacts" / f"{row['sha256']}.npz"
    try:
        with path.open("rb") as file:
            yield trained.Picker.read(NpzFile(file))
    except (OSError, zipfile.BadZipFile) as error:
        again = "`hwassets materialize gemm_picker --force`"
        raise HwassetsError(f"the picker's file {path} cannot be read ({error}); make it again with {again}") from error
