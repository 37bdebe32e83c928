"""Catalogues any ONNX file, with its external data."""

import mmap
import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path, PurePath

from hwassets.base.content import Content
from hwassets.base.errors import Refusal
from hwassets.base.readers import Batch, Bundle, Notes, Reader
from hwassets.host.children import ChildFailed, run_child
from hwassets.models.readers.hugging_face import cache_place
from hwassets.models.readers.naming import model_name
from hwassets.models.tables import ONNX_MODELS, ONNX_OPERATORS

_START = re.compile(rb'\x08[\x01-\x40][\x12\x1a"(2:B]')  # the IR version, then the tag of a later field
_TIME_LIMIT_S = 120
_TABLES = (ONNX_MODELS, ONNX_OPERATORS)

Described = tuple[dict[str, object], list[dict[str, object]]]
"""A model's row, and its operators' rows."""


def model_file(source: Path) -> Path:
    """The .onnx file of a source that may be a folder."""
    return next(source.glob("*.onnx")) if source.is_dir() else source


def described(path: Path, alone: bool = False) -> Described:
    try:
        found: Described = next(run_child("hwassets.models.graphs.description:describe", (path, alone), _TIME_LIMIT_S))
    except ChildFailed as error:
        raise Refusal(f"it is an ONNX model that the onnx library cannot read: {error}") from error
    return found


def model_batches(found: Described, shared: Mapping[str, object], own: Mapping[str, object]) -> list[Batch]:
    """`shared` has columns of both tables, and `own` those of the model's alone."""
    row, operators = found
    return [
        ONNX_MODELS.batch([{**row, **shared, **own}]),
        ONNX_OPERATORS.batch({"origin": row.get("origin"), **operator, **shared} for operator in operators),
    ]


def _read(content: Content, notes: Notes) -> Iterator[Batch]:
    name, place = model_name(content.name), cache_place(PurePath(content.name))
    with content.unpacked() as path:
        found = described(model_file(path), path.is_file())
    own = {"repository": place.repository, "revision": place.revision} if place else {}
    yield from model_batches(found, {"name": name, "config": name}, own)


@lru_cache(maxsize=4096)
def _external_data(path: Path, size: int, changed_ns: int) -> tuple[str, ...]:
    """Lists the files that hold a model's weights. It is cached, since the sensor asks every few seconds."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        if data.find(b"\n\x08location") < 0:
            return ()
    from hwassets.models.graphs.parts import external_files, parse

    return tuple(external_files(parse(path)))


def data_files(path: Path) -> list[Path]:
    """Lists those files of a model's external data that exist. Reading the model reports any fault."""
    try:
        found = path.stat()
        locations = _external_data(path, found.st_size, found.st_ctime_ns) if path.is_file() else ()
    except (Refusal, OSError, ValueError):
        return []
    return [path.parent / location for location in locations if (path.parent / location).is_file()]


def _bundles(folder: Path) -> Iterator[Bundle]:
    for path in folder.glob("*.onnx"):
        if present := data_files(path):
            yield Bundle(path, tuple(dict.fromkeys([path, *present])))


ONNX = Reader("onnx", 4, _TABLES, lambda content: _START.match(content.head) is not None, _read)
ONNX_WITH_DATA = Reader("onnx_with_data", 4, _TABLES, lambda content: any(content.path.glob("*.onnx")), _read, _bundles)
