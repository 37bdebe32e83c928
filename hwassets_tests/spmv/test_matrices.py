import gzip
import io
import re
import tarfile
import tracemalloc

import numpy as np
import pytest
import scipy.io
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st

from hwassets.base.content import Content
from hwassets.base.errors import Refusal
from hwassets.base.readers import Notes
from hwassets.spmv.matrices import Synthetic
from hwassets.spmv.readers.matrix_files import load_matrix
from hwassets_tests.spmv.files import SMALL
from hwassets_tests.support.archives import tar
from hwassets_tests.support.samples import SAMPLES


def dense(folder, content):
    (folder / "m").write_bytes(content if isinstance(content, bytes) else content.encode())
    matrix = load_matrix(Content(folder / "m"), Notes())
    return scipy.sparse.coo_array((matrix.values, (matrix.rows, matrix.cols)), matrix.shape).toarray()


@given(
    st.integers(0, 999),
    st.sampled_from(["real", "integer", "complex"]),
    st.sampled_from(["general", "symmetric", "skew-symmetric", "hermitian"]),
    st.booleans(),
)
def test_every_kind_reads_as_scipy_wrote_it(tmp_path, seed, field, symmetry, sparse):
    parts = np.random.default_rng(seed).integers(-1, 3, (2, 4, 4))
    a = {"integer": parts[0], "real": parts[0] / 8, "complex": parts[0] + 1j * parts[1]}[field]
    a = {"general": a[:3], "symmetric": a + a.T, "skew-symmetric": a - a.T, "hermitian": a + a.conj().T}[symmetry]
    scipy.io.mmwrite(text := io.BytesIO(), scipy.sparse.coo_array(a) if sparse else a, symmetry=symmetry)
    assert (dense(tmp_path, text.getvalue()) == a).all()


def test_every_packaging_gives_the_same_row(bench):
    bench.drop("plain.mtx", SMALL)
    bench.drop("saved.mtx.gz", gzip.compress(SMALL.replace("\n", "\r\n\r\n").encode("utf-16")))
    bench.drop(
        "small.tar.gz",
        tar({"small/small_b.mtx": "%%MatrixMarket matrix array real general\n1 1\n1\n", "small/small.mtx": SMALL}),
    )
    a, zeros = (
        scipy.sparse.csc_array([[150.0, -2, 0], [-2, 0, 0], [0, 0, 0]]),
        scipy.sparse.csc_array(([1.0], ([2], [2]))),
    )
    scipy.io.savemat(bench.root / "inbox/old.mat", {"Problem": {"A": a, "Zeros": zeros, "name": "HB/small"}})
    bench.ingest()
    found = (
        "SELECT name, stored, nonzero, row_length_min, row_length_max, norm, collection_name FROM matrices ORDER BY 1"
    )
    assert bench.rows(found) == [
        (name, 4, 3, 1, 2, pytest.approx(np.hypot(148, 2)), "HB/small") for name in ("old", "plain", "saved", "small")
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (SMALL.replace("real", "integer").replace("-2", "1.5"), "line 5, '2 1 1.5': its value has a fraction"),
        (SMALL.replace("-2", "nan"), "line 5, '2 1 nan': a value is inf or nan"),
        (SMALL.replace("-2", "-2,5"), "line 5, '2 1 -2,5': it holds something that is not a number"),
        (SMALL.replace("3 3 0", "1 2 -2"), "both triangles"),
        (SMALL.replace("3 3 0", "0 3 0"), "line 6, '0 3 0': its place is outside"),
        (SMALL.replace("3 3 0", "3 3"), "has 3 numbers"),
        (SMALL.replace("3 3 3", "3 3 1000000000"), "promises 1,000,000,000 entries, and it has 3"),
        (SMALL.replace("3 3 3", "3 3 9000000000"), "entries at most"),
        (SMALL.replace("symmetric", "skew-symmetric"), "its diagonal"),
        (tar({"a/a.rb": "x"}), "Rutherford-Boeing download; download the matrix's Matrix Market form"),
        (tar({"../a.mtx": SMALL}), "outside the archive's folder"),
        (tar({"a.mtx": tarfile.SYMTYPE}), "is a link"),
        (b"MATLAB 5.0 MAT-file" + b" " * 200, "cut or damaged MATLAB"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) and "%" not in value else "",
)
def test_what_scipy_would_misread_is_refused(tmp_path, content, cause):
    with pytest.raises(Refusal, match=re.escape(cause)):
        dense(tmp_path, content)


def test_a_synthetic_matrix_is_seeded_and_needs_memory_only_for_its_entries():
    tracemalloc.start()
    matrix = Synthetic(10**6, 1e-8).make()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (len(set(zip(matrix.rows, matrix.cols, strict=True))), peak < 10**7) == (10**4, True)
    assert (Synthetic(10**6, 1e-8).make().values == matrix.values).all()
    assert [len(Synthetic(20, density).make().rows) for density in (0.2, 1)] == [80, 400]


@pytest.mark.samples
def test_real_matrices_give_their_stated_values(bench):
    folder = SAMPLES / "spmv"
    outcomes = bench.ingest(folder / "matrices", folder / "packaging/494_bus.mat", folder / "packaging/plskz362.tar.gz")
    assert [("Matrix Market" in outcome.message) for outcome in outcomes if outcome.status != "ok"] == [True]
    table = re.findall(
        r"^\| (\w+)\.mtx.*\| (\d+) x (\d+) \| (\d+) \| (\d+) \| (\d+) \| ([\d.]+)",
        (folder / "SOURCES.md").read_text(),
        re.M,
    )
    stated = [(name, *map(int, counts), pytest.approx(float(norm), rel=1e-9)) for name, *counts, norm in table]
    stated.append(("494_bus", 494, 494, 1666, 1666, 1666, pytest.approx(2198.665256)))
    assert bench.rows("SELECT name, n_rows, n_cols, listed, stored, nonzero, norm FROM matrices ORDER BY 1") == sorted(
        stated
    )


def test_scipys_unsigned_integers_are_integers(bench):
    text = "%%MatrixMarket matrix coordinate unsigned-integer general\n2 3 2\n1 3 5\n2 1 12\n"
    bench.ingest(bench.drop("counts.mtx", text))
    assert bench.rows("SELECT n_cols, stored, norm, field FROM matrices") == [(3, 2, 13, "integer")]
