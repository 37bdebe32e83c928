"""The child processes of a validation. Each variant has its own, so that its memory and its crashes are its own."""

import statistics
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from hwassets.host.memory import limit_memory, reset_peak_resident
from hwassets.host.other_work import OtherWork
from hwassets.models.agreement.other_sizes import other_sizes, places_by_axis, resized, size_in
from hwassets.models.factories.factory import Factory
from hwassets.models.running.runtimes import OnnxRunner, Setup, TorchRunner, is_out_of_memory, time_ms, usage_of
from hwassets.models.running.variants import BASELINE, Variant

_WARM_UPS = 2


def arrays_file(folder: Path, owner: str, event: int) -> Path:
    return folder / f"{owner}-{event}.npz"


def load_arrays(folder: Path, owner: str, event: int) -> dict[str, Any]:
    with np.load(arrays_file(folder, owner, event)) as file:
        return dict(file)


@dataclass(frozen=True)
class Trial:
    """An event at another size of a dynamic axis that the events do not vary. Only its verdict is kept."""

    event: int
    axis: str
    size: int


@dataclass(frozen=True)
class Layout:
    sizes: list[int]
    """The events'."""
    trials: list[Trial]
    """Their arrays are numbered after the events'."""
    untried_axes: list[str]
    padded_axis: int | None
    switches_kernel: bool


def save_inputs(factory: Factory, folder: Path, setup: Setup) -> Iterator[Layout]:
    runner = TorchRunner(factory.load, BASELINE, setup)
    subject = runner.subject
    feeds, sizes = [_arrays(event.inputs) for event in subject.events], [event.size for event in subject.events]
    example = _arrays(subject.example_inputs) if feeds else {}
    axes = places_by_axis({name: own for name, own in subject.dynamic_axes.items() if name in example})
    trials, untried, more = [], [], []
    for axis, places in axes.items():
        if all(size_in(feed, places) == size_in(example, places) for feed in feeds):
            smallest = sizes.index(min(sizes))
            tries = ((size, resized(feeds[smallest], places, size)) for size in other_sizes(size_in(example, places)))
            if found := next((one for one in tries if _runs(runner, one[1])), None):
                trials.append(Trial(smallest, axis, found[0]))
                more.append(found[1])
            else:
                untried.append(axis)
    for index, feed in enumerate(feeds + more):
        np.savez(arrays_file(folder, "inputs", index), **feed)
    yield Layout(sizes, trials, untried, subject.padded_axis, subject.use_kernel is not None)


def _arrays(tensors: Mapping[str, Any]) -> dict[str, Any]:
    return {name: tensor.detach().cpu().numpy() for name, tensor in tensors.items()}


def _runs(runner: TorchRunner, feed: Mapping[str, Any]) -> bool:
    try:
        runner.bind(feed)()
    except Exception:  # the user's model may raise anything
        return False
    return True


def run_variant(
    model: Factory | Path, variant: Variant, setup: Setup, repeats: int, events: list[int], folder: Path
) -> Iterator[dict[str, Any]]:
    """Yields a row for each event, and saves its outputs."""
    others = OtherWork()  # from before the loading, since an event may be too short to tell
    runner = OnnxRunner(model, setup) if isinstance(model, Path) else TorchRunner(model.load, variant, setup)
    limit_memory(setup.memory_limit_mib)
    for event in events:
        try:
            call = runner.bind(load_arrays(folder, "inputs", event))
            reset_peak_resident()
            for _ in range(_WARM_UPS):
                outputs = call()
            times = [time_ms(call) for _ in range(repeats)]
            busy = others.cores()
        except Exception as error:
            yield {"status": "oom" if is_out_of_memory(error) else "failed", "reason": f"{error!s:.300}" or repr(error)}
        else:
            row = {"runtime_ms": statistics.median(times), "runtime_min_ms": min(times), "runtime_max_ms": max(times)}
            usage = usage_of(runner)
            np.savez(arrays_file(folder, variant.name, event), *outputs)
            row |= {"other_busy_cores": busy}
            yield {"status": "ok", "repeats": repeats, "outputs": runner.output_names, **row, **usage}
