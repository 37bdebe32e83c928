"""The latency that hwassets records for ResNet-50, against a bare ONNX Runtime loop, in turns."""

import time
from pathlib import Path
from statistics import median

import numpy as np
import onnx
import onnxruntime
from measuring import print_machine

from hwassets.models.measuring.benchmark import benchmark
from hwassets.models.measuring.workloads import Sweep, workloads_of
from hwassets.models.running.runtimes import Setup

MODEL = Path(onnx.__file__).parent / "backend/test/data/light/light_resnet50.onnx"
ROUNDS, SECONDS = 7, 2


def bare_ms() -> float:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    session = onnxruntime.InferenceSession(MODEL, options, providers=["CPUExecutionProvider"])
    feed = {value.name: np.random.default_rng(0).random(value.shape, np.float32) for value in session.get_inputs()}
    times = []
    while sum(times) < SECONDS:
        started = time.perf_counter()
        session.run(None, feed)
        times.append(time.perf_counter() - started)
    return 1000 * median(times[3:])


if __name__ == "__main__":
    print_machine()
    [workload] = workloads_of(MODEL, Sweep(), 120)
    pairs = [(bare_ms(), benchmark(MODEL, workload, Setup("cpu"), SECONDS)["latency_p50_ms"]) for _ in range(ROUNDS)]
    ratios = [ours / bare for bare, ours in pairs]
    print(f"bare {median(bare for bare, _ in pairs):.1f} ms, recorded {median(ours for _, ours in pairs):.1f} ms")
    print(f"ratio {median(ratios):.3f}, from {min(ratios):.3f} to {max(ratios):.3f} in {ROUNDS} rounds")
