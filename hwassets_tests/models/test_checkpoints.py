import collections
import contextlib
import io
import os

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from hwassets.base.content import Content
from hwassets.base.errors import Refusal
from hwassets.models.readers.checkpoint_formats import format_of, read_state_dict
from hwassets.models.readers.checkpoints import checkpoint_rows
from hwassets_tests.models.checkpoint_files import FORMS, network, saved


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_state_dict_and_a_cut_one_is_refused(bench, form):
    bench.drop("net.pt", whole := FORMS[form]())
    bench.drop("cut.pt", whole[: -len(whole) // 20])
    bench.ingest()
    assert bench.rows("SELECT name, n_tensors, n_values FROM checkpoints") == [("net.pt", 7, 33)]
    assert bench.rows("SELECT dtype, shape FROM checkpoint_tensors WHERE ends_with(tensor, '0.weight')") == [
        ("float32", "[4, 3]")
    ]
    assert "cut" in bench.value("SELECT message FROM sources WHERE status = 'refused'")


def test_no_pickle_runs_code(bench, tmp_path):
    def calling(function, *arguments):
        return type("Call", (), {"__reduce__": lambda _: (function, arguments)})()

    bench.drop("loud.pth", saved({"w": torch.ones(2), "x": calling(os.mkdir, str(tmp_path / "ran"))}))
    bench.drop("sly.pth", saved({"w": torch.ones(2), "x": calling(torch.save, 1, str(tmp_path / "ran"))}))
    assert [outcome.status for outcome in bench.ingest()] == ["refused", "ok"]
    assert not (tmp_path / "ran").exists()


@given(
    st.sampled_from(["bare", "legacy", "safetensors"]), st.lists(st.tuples(st.integers(0, 1200), st.integers(0, 255)))
)
def test_a_damaged_file_is_read_or_refused(tmp_path, form, changes):
    data = bytearray(FORMS[form]())
    for place, value in changes:
        data[place % len(data)] = value
    (tmp_path / "x").write_bytes(data)
    with contextlib.suppress(Refusal):
        assert read_state_dict(tmp_path / "x", format_of(bytes(data))).tensors


def test_what_is_beside_the_model_is_counted_or_named(bench):
    bench.drop("a.pt", saved({"encoder": {"w": torch.ones(2)}, "cnn_merngate": {"w": torch.ones(3)}}))
    bench.drop("b.pt", saved({"model": {"w": torch.ones(2)}, "head": {"w": torch.ones(3)}}))
    bench.ingest()
    assert bench.rows("SELECT n_values, note FROM checkpoints ORDER BY name") == [
        (5, None),
        (2, "the tensors under head are not counted"),
    ]


class Layers(list):
    pass


class Settings(dict):
    def __init__(self, **items):
        super().__init__(items)
        self.version = 1


class Scripted(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.inner, self.table = network(), torch.zeros(100)

    def forward(self, x):
        return self.inner(x) + self.table[0]


def test_the_counts_are_those_of_the_state_dict_with_tied_weights_once(bench):
    tied = torch.nn.Sequential(torch.nn.Embedding(10, 4), torch.nn.Linear(4, 10, bias=False))
    tied[1].weight, flat, one = tied[0].weight, torch.ones(8), {"w": torch.ones(2)}
    torch.jit.save(torch.jit.script(Scripted()), scripted := io.BytesIO())
    for name, content in {
        "deque": saved({"state_dict": one, "losses": collections.deque([0.5]), "tags": Layers(["a"])}),
        "list": saved(Layers([one])),
        "named": saved({"encoder": one, "optimal_transport": {"w": torch.ones(3)}, "noise_scheduler": one.copy()}),
        "scripted": scripted.getvalue(),
        "slices": saved({"a": flat[:4], "b": flat[4:]}),
        "subclass": saved(Settings(model=one, step=3)),
        "tied": saved(tied.state_dict()),
    }.items():
        bench.drop(f"{name}.pt", content)
    bench.ingest()
    assert bench.rows("SELECT config, n_tensors, n_values, note FROM checkpoints ORDER BY 1") == [
        ("deque", 1, 2, None),
        ("list", 1, 2, None),
        ("named", 2, 5, "the tensors under noise_scheduler are not counted"),
        ("scripted", 7, 33, "the tensors under table are not counted"),
        ("slices", 2, 8, None),
        ("subclass", 1, 2, None),
        ("tied", 2, 40, "the tied weights of 1.weight are counted once"),
    ]


def linear(inputs, outputs):
    return torch.nn.Linear(inputs, outputs).state_dict()


@pytest.mark.parametrize(
    ("content", "n_values", "left_out"),
    [
        ({"policy": linear(2, 3), "state": torch.get_rng_state()}, 9, "state"),
        ({"w": torch.ones(2), "cpu": torch.get_rng_state(), "cuda_rng": torch.ones(16).byte()}, 2, "cpu, cuda_rng"),
        ({"agent": {"policy": dict(linear(2, 3)), "seeds": [torch.get_rng_state()]}}, 9, "agent.seeds"),
        ((linear(2, 3), torch.get_rng_state()), 9, "1"),
        ({"policy": linear(2, 3), "loss": torch.tensor(0.5), "log": {"a": [torch.ones(4)]}}, 9, "loss, log"),
        ({"policy": linear(2, 3), "policy_ema": linear(2, 3)}, 9, "policy_ema"),
        (torch.nn.ModuleDict({name: torch.nn.Linear(1, 1) for name in ("model", "ema", "head")}), 6, None),
        ({"ema": linear(2, 3)}, 9, None),
        ({"body": linear(2, 3), "scheduler_head": linear(3, 1), "optimizer_net": linear(1, 1)}, 15, None),
        ({"body": dict(linear(2, 3)), "scheduling_head": dict(linear(3, 1))}, 13, None),
        ({"body": linear(2, 3), "head": dict(linear(3, 1)), "alpha": torch.nn.Parameter(torch.ones(1))}, 14, None),
        ({"rng_proj.weight": torch.ones(2), "random_features": torch.ones(3)}, 5, None),
    ],
)
def test_what_a_key_holds_decides_whether_it_is_the_models(tmp_path, content, n_values, left_out):
    torch.save(content, tmp_path / "x.pt")
    row, _ = checkpoint_rows(Content(tmp_path / "x.pt"), "x", {})
    assert (row["n_values"], row["note"]) == (n_values, left_out and f"the tensors under {left_out} are not counted")


def test_saved_attention_masks_are_told_from_parameters(tmp_path):
    torch.save({"h.0.attn.bias": torch.ones(1, 1, 40, 40), "h.0.attn.c_attn.bias": torch.ones(6)}, tmp_path / "x.pt")
    row, _ = checkpoint_rows(Content(tmp_path / "x.pt"), "x", {})
    assert (row["n_values"], row["note"][:39]) == (1606, "1,600 of the values are attention masks")
