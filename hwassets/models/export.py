"""Exports a subject's variants to ONNX, in a child process."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch

from hwassets.base.children import ChildFailed, run_child
from hwassets.base.errors import HwassetsError
from hwassets.models.calling import bind_inputs, output_tensors, without_fast_path
from hwassets.models.onnx_graphs import describe
from hwassets.models.stock_attention import exportable_attention
from hwassets.models.subject import Factory, Subject
from hwassets.models.variants import Variant, variants_for

OPSET = 20


def export(factory: Factory, folder: Path) -> Iterator[tuple[Variant, object, str | None]]:
    """Yields each ONNX variant with its description, or with the reason that it did not export."""
    without_fast_path()
    subject = factory.load()
    if subject.example is None and not subject.events:
        raise HwassetsError(f"{factory.name} gives no event to trace the model with")
    model = _Named(subject).eval()
    # float16 last, since the model is converted in place.
    for variant in sorted(variants_for(subject.use_kernel is not None), key=lambda variant: variant.half):
        if variant.file:
            try:
                _export(subject, model, variant, folder / variant.file)
            except Exception as error:
                if not variant.half and variant.kernel == "math":
                    raise
                yield variant, None, f"its export failed: {error!s:.300}"
            else:
                yield variant, next(describe(folder / variant.file, alone=True)), None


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


def _export(subject: Subject, model: _Named, variant: Variant, path: Path) -> None:
    if subject.use_kernel:
        subject.use_kernel(variant.kernel)
    if variant.half:
        subject.model.half()
    example = subject.example_inputs
    inputs = tuple(x.half() if variant.half and x.is_floating_point() else x for x in example.values())
    with warnings.catch_warnings(), torch.no_grad(), exportable_attention():
        warnings.simplefilter("ignore")  # the tracer's doubts are what validation settles
        outputs = list(model.outputs(*inputs))
        if shared := [name for name in outputs if name in example]:
            raise HwassetsError(f"{shared[0]} names both an input and an output, which ONNX does not allow")
        # The exporter's own tracing cannot call a scripted module, and torch.jit's can.
        is_scripted = any(isinstance(part, torch.jit.ScriptModule) for part in model.modules())
        trace: Any = torch.jit.trace
        torch.onnx.export(
            trace(model, inputs) if is_scripted else model,
            inputs,
            str(path),
            dynamo=False,  # as upstream does; it is also ten times quicker
            opset_version=OPSET,
            input_names=list(example),
            output_names=outputs,
            dynamic_axes={name: dict(axes) for name, axes in subject.dynamic_axes.items()},
            custom_opsets={"com.microsoft": 1} if variant.kernel != "math" else None,
        )
    try:
        list(run_child("hwassets.models.runtimes:load_on_cpu", (path,), None))  # loading can crash
    except ChildFailed as error:
        cause = str(error).rpartition(f"{path} failed:")[2]
        raise HwassetsError(f"ONNX Runtime cannot load the file: {cause}") from error
