"""Runs a model in ONNX Runtime or PyTorch, for a child process that times it. Neither goes to the CPU unnoticed."""

import os
import re
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hwassets.base.errors import Unavailable
from hwassets.host import machine
from hwassets.host.children import ChildFailed, run_child
from hwassets.host.gpus import gpu_at, own_gpu_memory_mib
from hwassets.host.memory import peak_resident_mib, resident_mib
from hwassets.models.running.calling import bind_inputs, output_tensors, without_fast_path
from hwassets.models.running.runtime_builds import clash
from hwassets.models.running.variants import Variant
from hwassets.models.subject import Subject

Arrays = Mapping[str, Any]
Call = Callable[[], list[Any]]

WARM_UPS = 3

_NVIDIA_PROVIDERS = ("CUDAExecutionProvider",)
_AMD_PROVIDERS = ("MIGraphXExecutionProvider", "ROCMExecutionProvider")
_OUT_OF_MEMORY = re.compile(r"out of memory|allocate memory|bad_alloc|ALLOC_FAILED", re.IGNORECASE)


@dataclass(frozen=True)
class Setup:
    device: str
    """cpu, cuda or cuda:N."""
    threads: int = 1
    time_limit_s: float = 120
    memory_limit_mib: int | None = None
    is_amd: bool = False

    @property
    def runs_on(self) -> str:
        return self.device.partition(":")[0]

    @property
    def gpu_index(self) -> int:
        return int(self.device.partition(":")[2] or 0)


def setup_on(place: str, threads: int, time_limit_s: float, memory_limit_mib: int | None = None) -> tuple[Setup, str]:
    """Returns how to run on cpu, cuda or cuda:N, and the hardware's name. Raises Unavailable if this host lacks it."""
    gpu = None if place == "cpu" else gpu_at(place)
    if gpu is None and place != "cpu":
        raise Unavailable(f"this host has no GPU for {place}")
    setup = Setup(place, threads, time_limit_s, memory_limit_mib, bool(gpu and gpu.is_amd))
    return setup, gpu.name if gpu else machine.cpu_name()


def is_out_of_memory(error: Exception) -> bool:
    return isinstance(error, MemoryError) or bool(_OUT_OF_MEMORY.search(str(error)))


def time_ms(call: Call) -> float:
    started = time.perf_counter()
    call()
    return 1000 * (time.perf_counter() - started)


def repeated_ms(calls: Sequence[Call], seconds: float, fewest: int, most: int = 100_000) -> list[float]:
    """Makes the calls in turn for so many seconds, and returns each one's time."""
    times: list[float] = []
    deadline = time.perf_counter() + seconds
    while len(times) < fewest or (time.perf_counter() < deadline and len(times) < most):
        times.append(time_ms(calls[len(times) % len(calls)]))
    return times


def _provider(setup: Setup, available: list[str]) -> tuple[str, dict[str, int]]:
    """ONNX Runtime's execution provider for the device, and its options."""
    if setup.runs_on == "cpu":
        return "CPUExecutionProvider", {}
    names, package = (_AMD_PROVIDERS, "its build for ROCm") if setup.is_amd else (_NVIDIA_PROVIDERS, "onnxruntime-gpu")
    if not (found := [name for name in names if name in available]):
        raise Unavailable(f"this ONNX Runtime has no {names[0]}; {clash() or f'install {package} in its place'}")
    # TF32 would make the float32 variant something else.
    return found[0], {"device_id": setup.gpu_index} | ({} if setup.is_amd else {"use_tf32": 0})


@contextmanager
def _captured_output() -> Iterator[Callable[[], str]]:
    """Yields a function that gives what Python and its libraries have printed so far, on one line."""
    with tempfile.TemporaryFile("w+", errors="replace") as log, redirect_stdout(log):

        def said() -> str:
            log.seek(0)
            plain = re.sub(r"\x1b\[[\d;]*m|\S+ \S+ \[[WE]:onnxruntime[^\]]*\]", "", log.read())  # colours and prefixes
            return " ".join(plain.split())[:700]

        standard_error = os.dup(2)
        os.dup2(log.fileno(), 2)
        try:
            yield said
        finally:
            os.dup2(standard_error, 2)
            os.close(standard_error)


def _cpu_node_share(session: Any) -> float | None:
    places = [part.ep_name for part in session.get_provider_graph_assignment_info() for _ in part.get_nodes()]
    return places.count("CPUExecutionProvider") / len(places) if places else None


class OnnxRunner:
    def __init__(self, path: Path, setup: Setup, edited: bytes | None = None, **more: Any) -> None:
        """`edited` is a model to run in place of the file, with the same external data. `more` has session options."""
        import onnxruntime

        self.idle_mib, self._setup = resident_mib(), setup
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.inter_op_num_threads, options.log_severity_level = setup.threads, 1, 4
        options.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
        if edited:
            options.add_session_config_entry("session.model_external_initializers_file_folder_path", str(path.parent))
        for name, value in more.items():
            setattr(options, name, value)
        wanted, choices = _provider(setup, onnxruntime.get_available_providers())
        with _captured_output() as said:
            if wanted == "CUDAExecutionProvider":
                onnxruntime.preload_dlls()  # pip puts CUDA and cuDNN where the loader does not look
            started = time.perf_counter()
            self.session = onnxruntime.InferenceSession(edited or path, options, providers=[(wanted, choices)])
            self.load_ms = 1000 * (time.perf_counter() - started)
            if wanted not in self.session.get_providers():  # it goes to the CPU, and only prints why
                raise Unavailable(f"ONNX Runtime could not start its {wanted}: {said()}")
        self.session.disable_fallback()
        self.output_names = [value.name for value in self.session.get_outputs()]
        self.cpu_node_share = None if setup.runs_on == "cpu" else _cpu_node_share(self.session)
        if self.cpu_node_share == 1:
            raise Unavailable(f"ONNX Runtime's {wanted} takes none of its nodes, so they would all run on the CPU")

    def bind(self, inputs: Arrays) -> Call:
        wanted = {value.name: value.type == "tensor(float16)" for value in self.session.get_inputs()}
        if len(wanted) == len(inputs) == 1:  # a variant's lone input may have another name than its reference's
            inputs = dict(zip(wanted, inputs.values(), strict=True))
        feed = {name: inputs[name].astype("float16") if half else inputs[name] for name, half in wanted.items()}
        return lambda: self.session.run(None, feed)

    def warmed_up(self, feeds: Sequence[Arrays]) -> list[Call]:
        """Returns a call for each feed, once the session is warm."""
        calls = [self.bind(feed) for feed in feeds]
        repeated_ms(calls, 0, WARM_UPS)
        return calls

    def gpu_memory_mib(self) -> float | None:
        return own_gpu_memory_mib() if self._setup.runs_on == "cuda" else None


def load_fault(path: Path) -> str | None:
    """Says why ONNX Runtime cannot load the file, if it cannot. Loading can crash, so a child process tries it."""
    try:
        list(run_child(f"{__name__}:load_on_cpu", (path,), None))
    except ChildFailed as error:
        return str(error).rpartition(f"{path} failed:")[2]
    return None


def load_on_cpu(path: Path) -> Iterator[None]:
    OnnxRunner(path, Setup("cpu"))
    yield None


class TorchRunner:
    cpu_node_share = None

    def __init__(self, load: Callable[[], Subject], variant: Variant, setup: Setup) -> None:
        import torch

        self.idle_mib, self._half, self._device = resident_mib(), variant.half, torch.device(setup.device)
        if setup.runs_on == "cuda" and setup.gpu_index >= torch.cuda.device_count():
            raise Unavailable(f"this build of PyTorch cannot use {setup.device}")
        torch.set_num_threads(setup.threads)
        torch.backends.cudnn.allow_tf32 = False
        without_fast_path()
        self.subject = load()
        self.output_names: list[str] = []
        """Those of the last call."""
        self._binding = bind_inputs(self.subject)
        self.subject.model.to(self._device)
        if self.subject.use_kernel:
            self.subject.use_kernel(variant.kernel)

    def bind(self, inputs: Arrays) -> Call:
        import torch

        tensors = {name: torch.from_numpy(array) for name, array in inputs.items()}
        if self._device.type == "cuda":
            torch.cuda.reset_peak_memory_stats(self._device)

        def call() -> list[Any]:
            # The copies are timed, as ONNX Runtime's are. The one back also waits for the GPU.
            with torch.no_grad(), torch.autocast(self._device.type, torch.float16, enabled=self._half):
                result = self._binding.call(
                    self.subject.model, {name: x.to(self._device) for name, x in tensors.items()}
                )
            outputs = output_tensors(result, self.subject.outputs)
            self.output_names = list(outputs)
            return [output.cpu().numpy() for output in outputs.values()]

        return call

    def gpu_memory_mib(self) -> float | None:
        import torch

        return torch.cuda.max_memory_allocated(self._device) / 2**20 if self._device.type == "cuda" else None


def usage_of(runner: OnnxRunner | TorchRunner) -> dict[str, float | None]:
    """Returns the columns for a runner's memory, and for the share of nodes that it left to the CPU."""
    peak = peak_resident_mib()
    return {
        "peak_memory_mib": peak,
        "idle_memory_mib": runner.idle_mib,
        "gpu_memory_mib": runner.gpu_memory_mib(),
        "cpu_node_share": runner.cpu_node_share,
    }
