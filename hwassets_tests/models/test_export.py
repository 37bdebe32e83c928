"""The exported files are run here in ONNX Runtime, and compared with values that are worked out without hwassets."""

import dataclasses
from types import SimpleNamespace

import numpy as np
import onnxruntime
import pytest
import torch

from hwassets.base.errors import HwassetsError
from hwassets.models import Event, Subject
from hwassets.models.running.calling import bind_inputs, output_tensors
from hwassets.models.running.runtimes import Setup, TorchRunner
from hwassets.models.running.variants import BASELINE
from hwassets.models.validation.export import export
from hwassets.models.validation.stock_attention import exportable_attention


@pytest.fixture(autouse=True)
def _restore_the_fast_path():
    yield
    torch.backends.mha.set_fastpath_enabled(True)


def exported(folder, subject, exporter="tracing"):
    """Each variant's fault, and a function that runs the float32 file."""
    faults = [fault for _, _, fault in export(SimpleNamespace(load=lambda: subject), folder, exporter)]
    session = onnxruntime.InferenceSession(folder / "model_math_fp32.onnx")
    names = [output.name for output in session.get_outputs()]
    return faults, lambda **feed: dict(zip(names, session.run(None, feed), strict=True))


@dataclasses.dataclass
class Result:
    loss: torch.Tensor | None
    doubled: torch.Tensor
    gated: torch.Tensor


class Gate(torch.nn.Module):
    def forward(self, values, mask, offset):
        return Result(None, 2 * values, values * mask + offset)


def test_inputs_are_bound_and_outputs_chosen_by_name(tmp_path):
    inputs = {name: torch.ones(1) for name in ("values", "offset", "mask")}
    subject = Subject(model=Gate(), events=[Event(1, inputs)], outputs=["gated", "doubled"])
    feed = {"values": np.float32([2]), "offset": np.float32([5]), "mask": np.float32([3])}
    assert TorchRunner(lambda: subject, BASELINE, Setup("cpu")).bind(feed)() == [11, 4]
    assert exported(tmp_path, subject)[1](**feed) == {"gated": 11, "doubled": 4}


@pytest.mark.parametrize(
    ("forward", "names", "expected"),
    [
        (lambda input: (input,), ["tokens"], ("tokens",)),
        (lambda x, mask=None: (x, mask), ["features", "padding"], ("features", "padding")),
        (lambda x, mask: (x, mask), ["mask", "features"], ("features", "mask")),
        (lambda ids, cache=None, mask=None: (ids, cache, mask), ["ids", "mask"], ("ids", None, "mask")),
        (lambda x, padding=None, **more: (x, padding, more), ["x", "mask"], ("x", "mask", {})),
        (lambda x, mask=None, y=None, **more: (mask, y, more), ["x", "z", "mask"], ("mask", None, {"z": "z"})),
        (lambda *given, **named: (lambda a, b: (a, b))(*given, **named), ["b", "a"], ("a", "b")),
        (lambda *given, **named: (lambda a, b: (a, b))(*given, **named), ["y", "x"], ("y", "x")),
        (lambda *tensors: tensors, ["b", "a"], ("b", "a")),
        (lambda a, b, c: (), ["c", "x", "y"], None),
    ],
)
def test_an_input_without_a_parameter_of_its_name_goes_where_only_it_can(forward, names, expected):
    forward.forward = forward
    subject = Subject(model=forward, events=[Event(1, inputs := {n: n for n in names})])
    if expected is None:
        with pytest.raises(HwassetsError, match=r"do not fit forward\(a, b, c\)"):
            bind_inputs(subject)
    else:
        assert bind_inputs(subject).call(forward, inputs) == expected


def test_a_dicts_outputs_are_never_named_by_their_order():
    result = {"a": torch.zeros(1), "cache": object(), "b": (torch.ones(1),)}
    assert list(output_tensors(result, ("output",))) == ["a", "b.0"]
    with pytest.raises(HwassetsError, match=r"its outputs are a, b\.0"):
        output_tensors(result, ["x", "y"])


@pytest.mark.parametrize("batch_first", [True, False])
def test_stock_attention_exports_with_a_dynamic_length(tmp_path, batch_first):
    model = torch.nn.TransformerEncoderLayer(8, 2, 16, batch_first=batch_first).eval()
    short, long = (torch.randn((2, n, 8) if batch_first else (n, 2, 8)) for n in (5, 12))
    wanted = model(long).detach().numpy()
    axes = {name: {int(batch_first): "length"} for name in ("src", "output")}
    faults, run = exported(tmp_path, Subject(model=model, events=[Event(5, {"src": short})], dynamic_axes=axes))
    assert faults == [None, None]
    assert run(src=long.numpy())["output"] == pytest.approx(wanted, abs=1e-5)


def test_a_scripted_model_is_bound_by_name_too(tmp_path):
    class Less(torch.nn.Module):
        def forward(self, a, b):
            return a - b

    subject = Subject(model=torch.jit.script(Less()), events=[Event(1, {"b": torch.ones(1), "a": torch.ones(1)})])
    assert exported(tmp_path, subject)[1](a=np.float32([5]), b=np.float32([2])) == {"output": 3}


def test_a_file_that_onnx_runtime_cannot_load_is_a_failed_export(tmp_path):
    class Mixed(torch.nn.LayerNorm):
        def forward(self, x):  # PyTorch takes float32 weights for a float16 input, and ONNX does not
            return torch.nn.functional.layer_norm(x, [4], self.weight.float(), self.bias.float())

    faults, _ = exported(tmp_path, Subject(model=Mixed(4), events=[Event(1, {"x": torch.randn(1, 4)})]))
    assert faults[0] is None
    assert "ONNX Runtime cannot load the file" in faults[1]


@pytest.mark.parametrize("exporter", ["tracing", "dynamo"])
def test_a_transformers_model_exports_as_it_comes_and_in_float16(tmp_path, exporter):
    from transformers import BertConfig, BertModel

    sizes = {"hidden_size": 8, "num_attention_heads": 2, "num_hidden_layers": 1, "intermediate_size": 8}
    model = BertModel(BertConfig(vocab_size=20, **sizes)).eval()
    calls = [{"attention_mask": torch.ones(1, n, dtype=int), "input_ids": torch.arange(n)[None]} for n in (3, 5)]
    padded = {"input_ids": torch.arange(14).reshape(2, 7), "attention_mask": (torch.arange(14).reshape(2, 7) < 11) * 1}
    wanted, feed = model(**padded).last_hidden_state.detach().numpy(), {k: v.numpy() for k, v in padded.items()}
    subject = Subject.of(model, calls)
    assert [event.size for event in subject.events] == [3, 5]
    faults, run = exported(tmp_path, subject, exporter)
    assert faults == [None, None]
    assert run(**feed)["last_hidden_state"] == pytest.approx(wanted, abs=1e-5)
    half = onnxruntime.InferenceSession(tmp_path / "model_math_fp16.onnx")
    assert half.run(["last_hidden_state"], feed)[0] == pytest.approx(wanted, abs=0.02)


@pytest.mark.parametrize(
    "options", [{"is_causal": True}, {"attn_mask": torch.tensor([[True, False, True], [False] * 3])}]
)
def test_float16_attention_is_traced_as_pytorch_computes_it(options):
    query, key, value = torch.randn(1, 4, 2, 8).half(), *torch.randn(2, 1, 2, 3, 8).half()
    wanted = torch.nn.functional.scaled_dot_product_attention(query, key, value, enable_gqa=True, **options)
    with exportable_attention():
        got = torch.nn.functional.scaled_dot_product_attention(query, key, value, enable_gqa=True, **options)
    assert torch.allclose(got, wanted, atol=0.01)


def test_an_exporter_that_fails_is_named_and_the_other_is_not_tried(tmp_path):
    class Median(torch.nn.Module):
        def forward(self, x):
            return torch.kthvalue(x, 2).values

    with pytest.raises(HwassetsError, match=r'the tracing exporter failed: .*kthvalue.*try exporter = "dynamo"'):
        exported(tmp_path, Subject.of(Median(), [{"x": torch.ones(3)}]))
