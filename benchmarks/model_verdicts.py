"""A part of real_models.py: sound and broken variants of real models, with the verdicts of a release and of today.

What is sound or broken follows from how each is made. A plain loop shows how far it is from its float32 file.
"""

import io
import json
import subprocess
import tarfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib.cbook
import matplotlib.image
import numpy as np
import onnx
import torch
import transformers
from huggingface_hub import snapshot_download
from model_labs import ROOT, SST2, Arrays, Lab, digits, plain_outputs, reviews, tokenized, trained_on_digits
from onnx import numpy_helper
from onnxruntime import quantization

from hwassets.models.graphs.samples import Calibration, CalibrationReader
from hwassets.models.making import make_variant

HEADINGS = ["Model", "Variant", "Is", "Plain loop", "0.10", "Now"]
_RELEASED = "59b7452"  # 0.10
_GPT2, _MINILM = "distilbert/distilgpt2", "Xenova/all-MiniLM-L6-v2"
_RESNET, _NER, _RANKER = "microsoft/resnet-50", "dslim/bert-base-NER", "cross-encoder/ms-marco-MiniLM-L6-v2"
_FACTORIES = f'''
import torch, transformers
from hwassets.models import Subject

def calls():
    tokenize = transformers.AutoTokenizer.from_pretrained("{_GPT2}")
    texts = ("The kernel is slow.", "A second, longer sentence shows that the length may change")
    return [{{"input_ids": tokenize(text, return_tensors="pt").input_ids}} for text in texts]

class Head(torch.nn.Module):
    def __init__(self, fault):
        super().__init__()
        self.model, self.fault = transformers.AutoModelForCausalLM.from_pretrained("{_GPT2}"), fault

    def forward(self, input_ids):
        logits = self.model(input_ids, attention_mask=torch.ones_like(input_ids), use_cache=False).logits
        if self.fault == "branch":
            return (logits[:, -1] if input_ids.shape[1] < 8 else logits[:, -2]).softmax(-1)
        return logits.reshape(len(input_ids), -1, logits.shape[-1]).mean(1) if self.fault == "batch" else logits

def build(fault):
    return Subject.of(Head(fault), calls(), ["probs" if fault == "branch" else "logits"])
'''

Edit = Callable[[onnx.ModelProto], None]


@dataclass(frozen=True)
class Model:
    name: str
    file: Path
    arrays: Arrays

    @property
    def inputs(self) -> Path:
        np.savez(path := self.file.with_suffix(".npz"), **self.arrays)
        return path

    def made(self, kind: str, calibration: Arrays | None = None) -> Path:
        """Returns one of hwassets' own variants."""
        np.savez(samples := self.file.with_name("calibration.npz"), **(calibration or self.arrays))
        list(make_variant(kind, self.file, self.other, Calibration(samples, 20, is_test_set=False)))
        return self.other

    def by_default(self, quantise: Callable[..., None], *arguments: Any) -> Path:
        """Returns what one of ONNX Runtime's quantisers makes with its defaults."""
        quantise(self.file, self.other, *arguments)
        return self.other

    def edited(self, edit: Edit, start: Path | None = None) -> Path:
        edit(model := onnx.load(start or self.file))
        onnx.save(model, self.other)
        return self.other

    @property
    def other(self) -> Path:
        return self.file.with_name("variant.onnx")


Case = tuple[Model, str, bool, Path]
"""The model, what was done to it, whether that is sound, and the file."""


def _exported(name: str, folder: Path, network: torch.nn.Module, arrays: Arrays) -> Model:
    class ByPosition(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.network = network

        def forward(self, *tensors: torch.Tensor) -> torch.Tensor:
            result = self.network(**dict(zip(arrays, tensors, strict=True)))
            return result if isinstance(result, torch.Tensor) else result.logits

    example, file = tuple(torch.tensor(array[:1]) for array in arrays.values()), folder / "model.onnx"
    options = {"input_names": list(arrays), "output_names": ["logits"], "opset_version": 18, "dynamo": False}
    torch.onnx.export(ByPosition().eval(), example, file, dynamic_axes={key: {0: "batch"} for key in arrays}, **options)
    return Model(name, file, arrays)


def _from_the_hub(name: str, folder: Path, arrays: Arrays) -> Model:
    config = transformers.AutoConfig.from_pretrained(name)
    config.use_cache = False
    network = getattr(transformers, config.architectures[0]).from_pretrained(name, config=config)
    return _exported("distilbert SST-2" if name == SST2 else name.partition("/")[2], folder, network, arrays)


def _swapped(first: str, second: str) -> Edit:
    def edit(model: onnx.ModelProto) -> None:
        for node in model.graph.node:
            node.input[:] = [{first: second, second: first}.get(name, name) for name in node.input]

    return edit


def _damaged(model: onnx.ModelProto) -> None:
    """Reverses the rows of the matrix or filter in the middle of the file, as a wrong layout would."""
    weights = [tensor for tensor in model.graph.initializer if len(tensor.dims) > 1]
    middle = weights[len(weights) // 2]
    middle.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(middle)[::-1].copy(), middle.name))


def _first_sample_only(model: onnx.ModelProto) -> None:
    """Freezes the batch at 1, and leaves it declared dynamic."""
    given, used = model.graph.input[0].name, "first_sample"
    for node in model.graph.node:
        node.input[:] = [used if name == given else name for name in node.input]
    model.graph.initializer.append(numpy_helper.from_array(np.array([0]), "first"))
    model.graph.node.insert(0, onnx.helper.make_node("Gather", [given, "first"], [used]))


def _tuning_cases(folder: Path, csv: Path, texts: list[str]) -> Iterator[Case]:
    """The default limits were chosen on these models."""
    training, test = digits(csv)
    *_, (network, _) = trained_on_digits(training, 8)
    model = _exported("digits CNN", folder, network, {"input": test["input"]})
    for kind in ("float16", "int8_static", "optimised"):
        yield model, kind, True, model.made(kind)
    wrongly = model.made("int8_static", {"input": test["input"] / 16})
    yield model, "int8, calibrated on 0 to 1", False, wrongly
    yield model, "the same, compared on made-up inputs", False, wrongly
    yield model, "frozen batch", False, model.edited(_first_sample_only)

    arrays = tokenized(SST2, texts[:200], length=48)
    model = _from_the_hub(SST2, folder, {name: arrays[name] for name in ("input_ids", "attention_mask")})
    yield model, "dynamic int8, by default", True, model.by_default(quantization.quantize_dynamic)
    for kind in ("int8_static", "int4"):
        yield model, kind, True, model.made(kind)
    samples = [{name: array[row : row + 1] for name, array in model.arrays.items()} for row in range(20)]
    yield (
        model,
        "static int8, by default",
        False,
        model.by_default(quantization.quantize_static, CalibrationReader(samples)),
    )
    yield model, "swapped inputs", False, model.edited(_swapped("input_ids", "attention_mask"))

    tokens = np.array(transformers.AutoTokenizer.from_pretrained(_GPT2)(" ".join(texts[:40])).input_ids[:512]).reshape(
        16, 32
    )
    model = _from_the_hub(_GPT2, folder, {"input_ids": tokens, "attention_mask": np.ones_like(tokens)})
    yield model, "dynamic int8, by default", False, model.by_default(quantization.quantize_dynamic)

    files = Path(snapshot_download(_MINILM), "onnx")
    (copy := folder / "model.onnx").write_bytes((files / "model.onnx").read_bytes())
    model = Model("all-MiniLM-L6-v2", copy, tokenized(_MINILM, texts[:48], length=128))
    yield model, "Xenova's int8 file, on padded texts", True, files / "model_quantized.onnx"


def _held_out_cases(folder: Path, texts: list[str]) -> Iterator[Case]:
    """No limit was chosen on these."""
    pictures = _crops_of_a_photograph()
    model = _from_the_hub(_RESNET, folder, {"pixel_values": (pictures / 255 - 0.45) / 0.225})
    yield model, "float16", True, model.made("float16")
    yield model, "float16, a damaged layer", False, model.edited(_damaged, model.other)
    yield model, "int8, calibrated on 0 to 255", False, model.made("int8_static", {"pixel_values": pictures})

    passages = texts[:50] + texts[100:150]  # half of them answer their query
    model = _from_the_hub(_RANKER, folder, tokenized(_RANKER, texts[:100], passages, length=96))
    yield model, "float16", True, model.made("float16")
    yield model, "int8_dynamic", True, model.made("int8_dynamic")
    yield (
        model,
        "that, with swapped inputs",
        False,
        model.edited(_swapped("attention_mask", "token_type_ids"), model.other),
    )

    model = _from_the_hub(_NER, folder, tokenized(_NER, [text.title() for text in texts[:100]], length=48))
    yield model, "optimised", True, model.made("optimised")
    yield model, "int4", True, model.made("int4")
    yield model, "int8_dynamic", True, model.made("int8_dynamic")
    yield model, "that, with a damaged layer", False, model.edited(_damaged, model.other)


def _crops_of_a_photograph() -> Any:
    photograph = matplotlib.image.imread(matplotlib.cbook.get_sample_data("grace_hopper.jpg"))
    corners = np.random.default_rng(0).integers(0, 280, (32, 2))
    return np.stack([photograph[y : y + 224, x : x + 224].transpose(2, 0, 1) for y, x in corners]).astype("f")


def _by_a_plain_loop(model: Model, file: Path) -> str:
    wanted, got = (plain_outputs(path, model.arrays) for path in (model.file, file))
    if wanted.ndim == 3:
        wanted, got = (outputs[model.arrays["attention_mask"] == 1] for outputs in (wanted, got))
    if wanted.shape[-1] == 1 or "all-MiniLM" in model.name:  # one score, or an embedding
        return f"correlation {np.corrcoef(wanted.ravel(), got.ravel())[0, 1]:.3f}"
    return f"{np.mean(wanted.argmax(-1) == got.argmax(-1)):.1%} same answers"


def _word(passed: bool | None, snr_db: object = None) -> str:
    verdict = {True: "passes", False: "fails", None: "not judged"}[passed]
    return f"{verdict} ({snr_db:.1f} dB)" if isinstance(snr_db, float) else verdict


def _compared(lab: Lab, model: Model, what: str, file: Path) -> str:
    inputs = [] if "made-up" in what else ["--inputs", model.inputs]
    if "digits" not in model.name:  # the release would time a whole test set as one batch, for minutes
        inputs += ["--axis", "batch_size=1" if "all-MiniLM" in model.name else "batch=1"]
    printed = lab.run("model", "compare", model.file, file, *inputs, "--seconds", 0, "--format", "json", may_fail=True)
    return _word(*map(json.loads(printed).get, ("passed", "snr_db"))) if printed else "does not run"


def _exports(labs: list[Lab]) -> Iterator[list[str]]:
    verdicts = []
    for lab in labs:
        (lab.root / "heads.py").write_text(_FACTORIES)
        lab.run("materialize", "onnx_validation", may_fail=True)
        verdicts.append({(row["config"], row["variant"]): _word(row["passed"]) for row in lab.rows("FROM onnx_parity")})
    for config, variant, what in (
        ("none", "ONNX_MATH_FP32", "float32 export"),
        ("none", "ONNX_MATH_FP16", "float16 export"),
        ("branch", "ONNX_MATH_FP32", "export of its probabilities, with a frozen branch"),
        ("batch", "ONNX_MATH_FP32", "export with a frozen batch"),
    ):
        yield [
            "distilgpt2",
            what,
            "sound" if config == "none" else "broken",
            "",
            *(own[config, variant] for own in verdicts),
        ]


def verdicts(root: Path, csv: Path, sst2: Path) -> Iterator[list[str]]:
    archive = subprocess.check_output(["git", "-C", ROOT, "archive", _RELEASED])
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(released := root / "released", filter="data")
    factories = "".join(
        f"factories.{fault} = {{ factory = 'heads.py:build', arguments.fault = '{fault}' }}\n"
        for fault in ("none", "branch", "batch")
    )
    labs, (texts, _) = [Lab(root / "old", factories, released), Lab(root / "new", factories)], reviews(sst2)
    yield from _exports(labs)
    for mark, cases in (("", _tuning_cases(root, csv, texts)), (" (held out)", _held_out_cases(root, texts))):
        for model, what, is_sound, file in cases:
            row = [model.name + mark, what, "sound" if is_sound else "broken", _by_a_plain_loop(model, file)]
            yield [*row, *(_compared(lab, model, what, file) for lab in labs)]
