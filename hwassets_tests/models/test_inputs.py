import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hwassets.base.errors import HwassetsError
from hwassets.models.graphs.inputs import Input, read_feeds
from hwassets.models.measuring.workloads import Sweep, plan

VOICE = [
    Input("ids", "int64", ("batch", "phonemes")),
    Input("lengths", "int64", ("batch",)),
    Input("scales", "float32", (3,)),
]


def saved(folder, **arrays):
    np.savez(folder / "x.npz", **arrays)
    return folder / "x.npz"


def voice(folder, rows=4, **changes):
    arrays = {"ids": np.arange(rows * 6).reshape(rows, 6), "lengths": np.arange(rows), "scales": [0.5, 1, 0.5]}
    return saved(folder, **arrays | changes)


def test_arrays_that_fit_are_one_call_and_one_more_axis_counts_the_calls(tmp_path):
    [feed], _ = read_feeds(voice(tmp_path), VOICE)
    assert (feed["ids"].shape, feed["scales"].dtype) == ((4, 6), np.float32)
    feeds, _ = read_feeds(voice(tmp_path, scales=np.arange(12).reshape(4, 3)), VOICE)
    assert [(f["ids"][0, 0], *f["lengths"], f["scales"][0]) for f in feeds] == [(6 * n, n, 3 * n) for n in range(4)]
    feeds, _ = read_feeds(saved(tmp_path, any_name=np.zeros((5, 3))), [Input("x", "float32", (1, 3))])
    assert [feed["x"].shape for feed in feeds] == [(1, 3)] * 5


@given(rows=st.integers(1, 9), batch=st.integers(1, 12))
def test_batches_use_every_row_and_keep_the_inputs_in_step(tmp_path_factory, rows, batch):
    feeds, _ = read_feeds(voice(tmp_path_factory.getbasetemp(), rows), VOICE, batch)
    assert {len(feed["ids"]) for feed in feeds} == {batch}
    assert {n for feed in feeds for n in feed["lengths"]} == set(range(rows))
    assert all((feed["ids"][:, 0] == 6 * feed["lengths"]).all() for feed in feeds)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"lengths": [1.5, 2, 3, 4]}, "the value 1.5, and lengths takes int64"),
        ({"scales": [1e300, 1, 1]}, r"the value 1e\+300"),
        ({"scales": [np.nan, 1, 1]}, "the value nan"),
        ({"scales": np.ones((2, 3)), "ids": np.ones((3, 1, 6), int)}, "2 samples of scales, and 3 of another"),
        ({"scales": [1, 1]}, r"shape \[2\], and scales takes \[3\]"),
        ({"scales": ["a", "b", "c"]}, "values of type <U1"),
    ],
)
def test_values_that_the_model_cannot_take_are_refused(tmp_path, changes, cause):
    with pytest.raises(HwassetsError, match=f"x.npz has .*{cause}"):
        read_feeds(voice(tmp_path, **changes), VOICE)


def test_real_inputs_are_cut_only_into_samples_and_a_swept_size_that_they_lack_is_made_up(tmp_path):
    def points(**axes):
        return [(one.shapes["ids"], bool(one.file)) for one in plan(VOICE, Sweep([voice(tmp_path)], axes))]

    assert points(phonemes=[128]) == [((1, 6), True)]
    assert points(batch=[1, 8]) == [((1, 6), True), ((8, 6), True)]
    assert points(phonemes=[3, 6], batch=[1]) == [((1, 3), False), ((1, 6), True)]
    [made_up] = plan(VOICE, Sweep(axes={"phonemes": [128]}))
    assert "every value of ids, lengths is 1" in made_up.columns()["caveat"]


@pytest.mark.parametrize(
    ("shapes", "arrays"),
    [
        ({"x": ("sequence", "batch", 4)}, {"x": (9, 2, 4)}),
        ({"x": ("n", 4), "edges": (2, "e")}, {"x": (9, 4), "edges": (2, 20)}),
        ({"x": ("n", 4), "keys": ("m", 4)}, {"x": (9, 4), "keys": (20, 4)}),
    ],
)
def test_rows_that_are_no_samples_stay_one_call(tmp_path, shapes, arrays):
    np.savez(tmp_path / "x.npz", **{name: np.ones(shape, "f") for name, shape in arrays.items()})
    [workload] = plan([Input(name, "float32", shape) for name, shape in shapes.items()], Sweep([tmp_path / "x.npz"]))
    assert workload.shapes == arrays
