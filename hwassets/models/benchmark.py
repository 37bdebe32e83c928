"""Times an ONNX model on made-up inputs, in a child process."""

import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from hwassets.base import host
from hwassets.base.children import run_child
from hwassets.base.errors import Unavailable
from hwassets.base.values import numpy_dtype
from hwassets.models.runtimes import OnnxRunner, Setup, time_ms, usage_of

VERSION = 2

_WARM_UPS = 3
_FEWEST_CALLS, _MOST_CALLS = 10, 100_000


def benchmark(path: Path, setup: Setup, axes: Mapping[str, int], seconds: float) -> dict[str, Any]:
    """Times a model. Raises Unavailable if a device or an axis's size is lacking, and ChildFailed on a crash."""
    [row] = run_child(f"{__name__}:measure", (path, setup, axes, seconds), setup.time_limit_s)
    return dict(row)


def measure(path: Path, setup: Setup, axes: Mapping[str, int], seconds: float) -> Iterator[dict[str, Any]]:
    host.limit_memory(setup.memory_limit_mib)
    runner = OnnxRunner(path, setup)
    inputs = {value.name: _made_up(value, axes) for value in runner.session.get_inputs()}
    call = runner.bind(inputs)
    for _ in range(_WARM_UPS):
        call()
    times: list[float] = []
    deadline = time.perf_counter() + seconds
    while len(times) < _FEWEST_CALLS or (time.perf_counter() < deadline and len(times) < _MOST_CALLS):
        times.append(time_ms(call))
    yield {
        "inputs": {name: f"{array.dtype}{list(array.shape)}" for name, array in inputs.items()},
        **{f"latency_p{share}_ms": float(np.percentile(times, share)) for share in (50, 90, 99)},
        "latency_mean_ms": float(np.mean(times)),
        "latency_min_ms": min(times),
        "repeats": len(times),
        "load_ms": runner.load_ms,
        "runs_on": setup.runs_on,
        "threads": setup.threads,
        **usage_of(runner),
    }


def _made_up(value: Any, axes: Mapping[str, int]) -> Any:
    """Makes up an input: floats from 0 to 1, or integers of 1, which is a valid token and an open mask."""
    shape = []
    for index, size in enumerate(value.shape):
        key = size if isinstance(size, str) else f"{value.name}:{index}"
        if isinstance(size, int) and size >= 0:
            shape.append(size)
        elif key in axes or (index == 0 and len(value.shape) > 1):  # a batch of one, unless it is set
            shape.append(axes.get(key, 1))
        else:
            raise Unavailable(f'the axis {key!r} of {value.name} is dynamic; set [models] axes = {{ "{key}" = N }}')
    kind = numpy_dtype(value.type)
    if kind in ("float16", "float32", "float64"):
        return np.asarray(np.random.default_rng(0).random(shape), kind)
    if kind == "bool" or kind.removeprefix("u") in ("int8", "int16", "int32", "int64"):
        return np.ones(shape, kind)
    raise Unavailable(f"its input {value.name} is of type {value.type}, for which no values can be made up")
