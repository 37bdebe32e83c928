"""Exports a subject's variants to ONNX, in a child process."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from torch.jit._trace import TracerWarning

from hwassets.base.errors import HwassetsError
from hwassets.models.factories.factory import Factory
from hwassets.models.factories.uses import Watch
from hwassets.models.graphs.description import describe
from hwassets.models.readers.onnx_files import Described
from hwassets.models.running.calling import bind_inputs, output_tensors, without_fast_path
from hwassets.models.running.runtimes import load_fault
from hwassets.models.running.variants import Variant, variants_for
from hwassets.models.settings import DEFAULT_OPSET
from hwassets.models.subject import Subject
from hwassets.models.validation.stock_attention import exportable_attention
from hwassets.plugins.loader import cause_of

Tensors = tuple[torch.Tensor, ...]


def watched_export(factory: Factory, *how: Any) -> Iterator[Any]:
    """Yields what `export` does, and last what the factory used."""
    watch = Watch()
    yield from export(factory, *how)
    yield watch.uses(factory.function.file)


def export(
    factory: Factory, folder: Path, exporter: str = "tracing", opset: int = DEFAULT_OPSET
) -> Iterator[tuple[Variant, Described | None, str | None]]:
    """Yields each ONNX variant with its description, or with the reason that it did not export.

    A file that has external data is left with that in a folder, which is named after its stem.
    """
    without_fast_path()
    subject = factory.load()
    if subject.example is None and not subject.events:
        raise HwassetsError(f"{factory.name} gives no event to trace the model with")
    model = _Named(subject).eval()
    # float16 last, since the model is converted in place.
    for variant in sorted(variants_for(subject.use_kernel is not None), key=lambda variant: variant.half):
        if variant.file:
            # The tracing exporter names data files after their tensors, so variants would overwrite each other's.
            path = folder / Path(variant.file).stem / variant.file
            path.parent.mkdir()
            try:
                doubts = _export(subject, model, variant, path, exporter, opset)
            except Exception as error:
                if variant.half or variant.kernel != "math":
                    yield variant, None, f"its export failed: {_cause(error)}"
                    continue
                other = next(name for name in _EXPORTERS if name != exporter)
                advice = f'; you can try exporter = "{other}", or a later opset'
                advice = "" if isinstance(error, HwassetsError) else advice
                raise HwassetsError(f"the {exporter} exporter failed: {_cause(error)}{advice}") from error
            found = next(describe(path, alone=False))
            found[0]["export_warnings"] = "\n".join(doubts) or None
            found[0]["traced_axes"] = _traced_axes(subject)
            if not found[0]["external_data"]:
                path.rename(folder / variant.file)
            yield variant, found, None


def _traced_axes(subject: Subject) -> dict[str, str]:
    """Returns the example's size of each dynamic axis but the first."""
    return {
        axis: str(tensor.shape[index])
        for name, tensor in subject.example_inputs.items()
        for index, axis in subject.dynamic_axes.get(name, {}).items()
        if index or tensor.dim() == 1
    }


def _cause(error: BaseException) -> str:
    """The dynamo exporter wraps the cause in a page of advice."""
    if isinstance(error, torch.onnx.OnnxExporterError) and error.__cause__:
        return _cause(error.__cause__)
    return " ".join(cause_of(error).split())[:400]


class _Named(torch.nn.Module):
    """Gives the tracer, which knows only positions, a model that is called by name."""

    def __init__(self, subject: Subject) -> None:
        super().__init__()
        self.model, self._subject, self._binding = subject.model, subject, bind_inputs(subject)

    def outputs(self, *tensors: torch.Tensor) -> dict[str, torch.Tensor]:
        inputs = dict(zip(self._subject.example_inputs, tensors, strict=True))
        return output_tensors(self._binding.call(self.model, inputs), self._subject.outputs)

    def forward(self, *tensors: torch.Tensor) -> tuple[torch.Tensor, ...]:
        return tuple(self.outputs(*tensors).values())


def _export(subject: Subject, model: _Named, variant: Variant, path: Path, exporter: str, opset: int) -> list[str]:
    """Returns the tracer's warnings of what it has frozen."""
    if subject.use_kernel:
        subject.use_kernel(variant.kernel)
    if variant.half:
        subject.model.half()
    example = subject.example_inputs
    inputs = tuple(x.half() if variant.half and x.is_floating_point() else x for x in example.values())
    with warnings.catch_warnings(record=True) as caught, torch.no_grad():
        warnings.simplefilter("ignore")
        warnings.simplefilter("always", TracerWarning)
        outputs = list(model.outputs(*inputs))
        if shared := [name for name in outputs if name in example]:
            raise HwassetsError(f"{shared[0]} names both an input and an output, which ONNX does not allow")
        shared_options = {"f": str(path), "opset_version": opset, "input_names": list(example), "output_names": outputs}
        _EXPORTERS[exporter](subject, model, inputs, variant, shared_options)
    if (cause := load_fault(path)) is not None:
        raise HwassetsError(f"ONNX Runtime cannot load the file: {cause}")
    ours = Path(__file__).parent
    theirs = (one for one in caught if Path(one.filename).parent != ours and "/torch/" not in one.filename)
    said = (f"{Path(one.filename).name}:{one.lineno}: {str(one.message).partition('. ')[0]}" for one in theirs)
    return list(dict.fromkeys(said))


def _by_tracing(subject: Subject, model: _Named, inputs: Tensors, variant: Variant, options: dict[str, Any]) -> None:
    # The exporter's own tracing cannot call a scripted module, and torch.jit's can.
    is_scripted = any(isinstance(part, torch.jit.ScriptModule) for part in model.modules())
    trace: Any = torch.jit.trace
    with exportable_attention():
        torch.onnx.export(
            trace(model, inputs) if is_scripted else model,
            inputs,
            dynamo=False,
            dynamic_axes={name: dict(axes) for name, axes in subject.dynamic_axes.items()},
            custom_opsets={"com.microsoft": 1} if variant.kernel != "math" else None,
            **options,
        )


def _by_dynamo(subject: Subject, model: _Named, inputs: Tensors, variant: Variant, options: dict[str, Any]) -> None:
    if variant.kernel != "math":  # it would ignore the kernel's own ONNX rule, and write plain attention
        raise HwassetsError("a fused kernel needs the tracing exporter")
    axes = tuple(dict(subject.dynamic_axes.get(name, {})) for name in subject.example_inputs)
    # Without external data, it still writes that beside a model of over 2 GB.
    torch.onnx.export(
        model,
        inputs,
        dynamo=True,
        dynamic_shapes=(axes,) if any(axes) else None,
        external_data=False,
        verbose=False,
        **options,
    )


_EXPORTERS = {"tracing": _by_tracing, "dynamo": _by_dynamo}
