"""The child processes of a validation. Each variant has its own, so that its memory and its crashes are its own."""

import statistics
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from hwassets.host.memory import limit_memory, reset_peak_resident
from hwassets.models.running.runtimes import OnnxRunner, Setup, TorchRunner, is_out_of_memory, time_ms, usage_of
from hwassets.models.running.variants import Variant
from hwassets.models.subject import Factory

_WARM_UPS = 2


def arrays_file(folder: Path, owner: str, event: int) -> Path:
    return folder / f"{owner}-{event}.npz"


def load_arrays(folder: Path, owner: str, event: int) -> dict[str, Any]:
    with np.load(arrays_file(folder, owner, event)) as file:
        return dict(file)


def save_inputs(factory: Factory, folder: Path) -> Iterator[tuple[list[int], Sequence[str], int | None, bool]]:
    """Yields the events' sizes, the outputs' names, the padded axis, and whether the kernel can be switched."""
    subject = factory.load()
    for index, event in enumerate(subject.events):
        arrays: Any = {name: tensor.detach().cpu().numpy() for name, tensor in event.inputs.items()}
        np.savez(arrays_file(folder, "inputs", index), **arrays)
    yield [e.size for e in subject.events], list(subject.outputs), subject.padded_axis, subject.use_kernel is not None


def run_variant(
    model: Factory | Path, variant: Variant, setup: Setup, repeats: int, events: list[int], folder: Path
) -> Iterator[dict[str, Any]]:
    """Yields a row for each event, and saves its outputs."""
    runner = OnnxRunner(model, setup) if isinstance(model, Path) else TorchRunner(model.load, variant, setup)
    limit_memory(setup.memory_limit_mib)
    for event in events:
        try:
            call = runner.bind(load_arrays(folder, "inputs", event))
            reset_peak_resident()
            for _ in range(_WARM_UPS):
                outputs = call()
            times = [time_ms(call) for _ in range(repeats)]
        except Exception as error:
            yield {"status": "oom" if is_out_of_memory(error) else "failed", "reason": f"{error!s:.300}" or repr(error)}
        else:
            row = {"runtime_ms": statistics.median(times), "runtime_min_ms": min(times), "runtime_max_ms": max(times)}
            usage = usage_of(runner)
            np.savez(arrays_file(folder, variant.name, event), *outputs)
            yield {"status": "ok", "repeats": repeats, **row, **usage}
