"""Matrix files: Matrix Market, SuiteSparse's archives of it, and SuiteSparse's .mat."""

import re
from collections.abc import Iterator
from pathlib import Path, PurePath

import numpy as np

from hwassets.base import limits
from hwassets.base.archives import extracted, is_archive
from hwassets.base.content import Content
from hwassets.base.errors import Refusal
from hwassets.base.readers import Batch, Notes, Reader
from hwassets.host.children import ChildFailed, run_child
from hwassets.host.memory import limit_memory
from hwassets.spmv.matrices import Matrix, describe, in_order
from hwassets.spmv.readers.matrix_market import BANNER, read_matrix_market
from hwassets.spmv.tables import MATRICES, MATRIX_BLOCKS

_USE = "download the matrix's Matrix Market form from the SuiteSparse collection"
_MAT_SECONDS = 600


def matrix_name(path: str) -> str:
    name = PurePath(path.replace("\\", "/")).name
    return re.sub(r"(?:\.(?:mtx|mm|mat|tar|tgz|txt|gz))+$", "", name, flags=re.IGNORECASE) or name


def load_matrix(content: Content, notes: Notes) -> Matrix:
    if is_archive(content):
        with extracted(content) as folder:
            return read_matrix_market(Content(_main_member(folder)), notes)
    if content.head.startswith(b"MATLAB 7.3"):
        raise Refusal(f"it is a MATLAB 7.3 file, which hwassets does not read; {_USE}")
    if content.head.startswith(b"MATLAB 5.0"):
        with content.unpacked() as path:
            try:  # in a child, since a damaged file can crash SciPy's reader
                matrix: Matrix = next(run_child(f"{__name__}:read_mat", (path,), _MAT_SECONDS))
            except ChildFailed as error:
                raise Refusal(f"it is a cut or damaged MATLAB file ({error})") from error
        return matrix
    if not BANNER.match(content.text_head):
        raise Refusal("it is not Matrix Market, SuiteSparse's archive of that, or a MATLAB file")
    return read_matrix_market(content, notes)


def _main_member(folder: Path) -> Path:
    """Finds the matrix in a SuiteSparse archive, Name/Name.mtx. Its other files are right-hand sides and such."""
    found = sorted(folder.rglob("*.mtx"))
    if not found and any(folder.rglob("*.rb")):
        raise Refusal(f"it is the Rutherford-Boeing download; {_USE}, which has the same file name")
    named = [path for path in found if path.stem == path.parent.name] or found
    if len(named) != 1:
        raise Refusal("it is an archive of no single matrix or PIM artifact; unpack it, and ingest its files")
    return named[0]


def read_mat(path: Path) -> Iterator[Matrix]:
    import scipy.io
    import scipy.sparse

    limit_memory(512 + limits.MAX_EXPANSION * path.stat().st_size // limits.MIB)
    problem = scipy.io.loadmat(path, appendmat=False, simplify_cells=True, variable_names=["Problem"]).get("Problem")
    if not isinstance(problem, dict) or not scipy.sparse.issparse(problem.get("A")):
        raise Refusal("it is a MATLAB file with no sparse Problem.A, so not one of SuiteSparse's")
    # The collection moves explicit zeros out to Zeros. With them, the counts are those of the .mtx.
    parts = [problem["A"], *([problem["Zeros"] * 0] if scipy.sparse.issparse(problem.get("Zeros")) else [])]
    for part in parts:
        part.check_format()
    shape, parts = problem["A"].shape, [part.tocoo() for part in parts]
    rows, cols, values = (np.concatenate([getattr(part, key) for part in parts]) for key in ("row", "col", "data"))
    if not np.isfinite(values).all() or parts[-1].shape != shape or not min(shape):
        raise Refusal("its matrix has a value that is inf or nan, or no size")
    field, name = "complex" if np.iscomplexobj(values) else "real", problem.get("name")
    entries = in_order(rows, cols, values.astype(complex if field == "complex" else float), shape[1])
    yield Matrix(shape, *entries, len(values), field, "general", name if isinstance(name, str) else None)


def _read(content: Content, notes: Notes) -> list[Batch]:
    name = matrix_name(content.name)
    return describe(load_matrix(content, notes), {"name": name, "config": name})


def _recognise(content: Content) -> bool:
    return (
        is_archive(content)
        or content.head.startswith((b"MATLAB 5.0", b"MATLAB 7.3"))
        or bool(BANNER.match(content.text_head))
    )


MATRIX = Reader("matrix", 2, (MATRICES, MATRIX_BLOCKS), _recognise, _read)
