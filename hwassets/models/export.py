"""Exports a subject's variants to ONNX, in a child process."""

import warnings
from collections.abc import Iterator
from pathlib import Path

import torch

from hwassets.base.errors import HwassetsError
from hwassets.models.onnx_graphs import describe
from hwassets.models.subject import Factory, Subject
from hwassets.models.variants import Variant, variants_for

OPSET = 20


def export(factory: Factory, folder: Path) -> Iterator[tuple[Variant, object, str | None]]:
    """Yields each ONNX variant with its description, or with the reason that it did not export."""
    subject = factory.load()
    if subject.example is None and not subject.events:
        raise HwassetsError(f"{factory.name} gives no event to trace the model with")
    # float16 last, since the model is converted in place.
    for variant in sorted(variants_for(subject.use_kernel is not None), key=lambda variant: variant.half):
        if variant.file:
            try:
                _export(subject, variant, folder / variant.file)
            except Exception as error:
                if not variant.half and variant.kernel == "math":
                    raise
                yield variant, None, f"its export failed: {error!s:.300}"
            else:
                yield variant, next(describe(folder / variant.file, alone=True)), None


def _export(subject: Subject, variant: Variant, path: Path) -> None:
    example = subject.example or subject.events[0].inputs
    if subject.use_kernel:
        subject.use_kernel(variant.kernel)
    if variant.half:
        subject.model.half()
    inputs = tuple(x.half() if variant.half and x.is_floating_point() else x for x in example.values())
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")  # the tracer's doubts are what validation settles
        torch.onnx.export(
            subject.model,
            inputs,
            str(path),
            dynamo=False,  # as upstream does; it is also ten times quicker
            opset_version=OPSET,
            input_names=list(example),
            output_names=list(subject.outputs),
            dynamic_axes={name: dict(axes) for name, axes in subject.dynamic_axes.items()},
            custom_opsets={"com.microsoft": 1} if variant.kernel != "math" else None,
        )
