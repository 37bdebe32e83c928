"""Runs a model in ONNX Runtime or PyTorch, for a child process that times it. Neither ever falls back to the CPU."""

import re
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hwassets.base import host
from hwassets.base.errors import Unavailable
from hwassets.models.subject import Subject
from hwassets.models.variants import Variant

Arrays = Mapping[str, Any]
Call = Callable[[], list[Any]]

_OUT_OF_MEMORY = re.compile(r"out of memory|allocate memory|bad_alloc|ALLOC_FAILED", re.IGNORECASE)


@dataclass(frozen=True)
class Setup:
    device: str
    """cpu, cuda or cuda:N."""
    threads: int = 1
    time_limit_s: float = 120
    memory_limit_mib: int | None = None

    @property
    def runs_on(self) -> str:
        return self.device.partition(":")[0]

    @property
    def gpu_index(self) -> int:
        return int(self.device.partition(":")[2] or 0)


def is_out_of_memory(error: Exception) -> bool:
    return isinstance(error, MemoryError) or bool(_OUT_OF_MEMORY.search(str(error)))


def time_ms(call: Call) -> float:
    started = time.perf_counter()
    call()
    return 1000 * (time.perf_counter() - started)


class OnnxRunner:
    def __init__(self, path: Path, setup: Setup) -> None:
        import onnxruntime

        self.idle_mib, self._setup = host.resident_mib(), setup
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.inter_op_num_threads, options.log_severity_level = setup.threads, 1, 4
        wanted = f"{setup.runs_on.upper()}ExecutionProvider"
        if wanted not in onnxruntime.get_available_providers():
            raise Unavailable(f"this ONNX Runtime has no {wanted}; install onnxruntime-gpu")
        # TF32 would make the float32 variant something else.
        choices = {"device_id": setup.gpu_index, "use_tf32": 0} if setup.runs_on == "cuda" else {}
        started = time.perf_counter()
        self.session = onnxruntime.InferenceSession(path, options, providers=[(wanted, choices)])
        self.load_ms = 1000 * (time.perf_counter() - started)
        self.session.disable_fallback()
        if wanted not in self.session.get_providers():  # it goes to the CPU without a word
            raise Unavailable(f"ONNX Runtime could not start its {wanted}")

    def bind(self, inputs: Arrays) -> Call:
        wanted = {value.name: value.type == "tensor(float16)" for value in self.session.get_inputs()}
        feed = {name: inputs[name].astype("float16") if half else inputs[name] for name, half in wanted.items()}
        return lambda: self.session.run(None, feed)

    def gpu_memory_mib(self) -> float | None:
        return host.own_gpu_memory_mib() if self._setup.runs_on == "cuda" else None


class TorchRunner:
    def __init__(self, load: Callable[[], Subject], variant: Variant, setup: Setup) -> None:
        import torch

        self.idle_mib, self._half, self._device = host.resident_mib(), variant.half, torch.device(setup.device)
        if setup.runs_on == "cuda" and setup.gpu_index >= torch.cuda.device_count():
            raise Unavailable(f"this build of PyTorch cannot use {setup.device}")
        torch.set_num_threads(setup.threads)
        torch.backends.cudnn.allow_tf32 = False
        self.subject = load()
        self.subject.model.to(self._device)
        if self.subject.use_kernel:
            self.subject.use_kernel(variant.kernel)

    def bind(self, inputs: Arrays) -> Call:
        import torch

        tensors = [torch.from_numpy(array) for array in inputs.values()]
        if self._device.type == "cuda":
            torch.cuda.reset_peak_memory_stats(self._device)

        def call() -> list[Any]:
            # The copies are timed, as ONNX Runtime's are. The one back also waits for the GPU.
            with torch.no_grad(), torch.autocast(self._device.type, torch.float16, enabled=self._half):
                outputs = self.subject.model(*(tensor.to(self._device) for tensor in tensors))
            return [output.cpu().numpy() for output in ([outputs] if torch.is_tensor(outputs) else outputs)]

        return call

    def gpu_memory_mib(self) -> float | None:
        import torch

        return torch.cuda.max_memory_allocated(self._device) / 2**20 if self._device.type == "cuda" else None


def memory_of(runner: OnnxRunner | TorchRunner) -> dict[str, float | None]:
    peak = host.peak_resident_mib()
    return {"peak_memory_mib": peak, "idle_memory_mib": runner.idle_mib, "gpu_memory_mib": runner.gpu_memory_mib()}
