"""Made-up CK Tile output for the demo, from a toy model of a GPU. Every file says that it is synthetic."""

import itertools
import math
import random
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from hwassets.base.files import replacing, write_whole

_MARK = "# origin: synthetic (made up by hwassets; no GPU produced these figures)\n"
_M_SIZES = (1, 16, 128, 1024, 8192)
_NK_SIZES = ((512, 512), (1536, 7168), (4096, 4096), (8192, 2048))
_UPGRADE_NIGHT, _SLOW_NIGHT, _NIGHTS = 5, 10, 14
_RULE = "=" * 40


@dataclass(frozen=True)
class ToyGpu:
    arch: str
    units: int
    clock_mhz: int
    fp16_flops_per_clock: int
    bandwidth_gb_s: float
    lds_kb: int


DEMO_GPUS = {
    "demo-gfx942": ToyGpu("gfx942", 304, 2100, 2048, 5300, 64),
    "demo-gfx950": ToyGpu("gfx950", 256, 2400, 4096, 8000, 160),
}


DEMO_SETTINGS = "".join(
    f"[devices.{device}]\nmemory_bandwidth_gb_s = {gpu.bandwidth_gb_s}\n" for device, gpu in DEMO_GPUS.items()
)


def write_demo_inputs(inbox: Path) -> None:
    """Writes the made-up sweeps of each device that has no folder yet. The first device has a sweep for each night."""
    for device, gpu in DEMO_GPUS.items():
        if (inbox / device).exists():
            continue
        files = {"rocminfo.txt": _rocminfo(gpu), "sweep_fp8.log": _sweep(gpu, "fp8", 0)}
        if gpu.arch == "gfx942":
            for night in range(1, _NIGHTS + 1):
                files[f"night-{night:02}/sweep_fp16.log"] = _sweep(gpu, "fp16", night)
                files[f"night-{night:02}/hwassets-run.toml"] = _run_file(night)
        else:
            files["sweep_fp16.log"] = _sweep(gpu, "fp16", 0)
        with replacing(inbox / device) as folder:
            for name, text in files.items():
                write_whole(folder / name, text.encode())


def _run_file(night: int) -> str:
    day = datetime.now(UTC).date() - timedelta(days=_NIGHTS + 1 - night)
    commit = f"{random.Random(night).getrandbits(28):07x}"
    rocm = "6.4" if night < _UPGRADE_NIGHT else "7.0"
    return f'run = "night-{night:02}"\nmeasured_at = {day}T02:00:00Z\ncommit = "{commit}"\nlabels.rocm = "{rocm}"\n'


def _sweep(gpu: ToyGpu, dtype: str, night: int) -> str:
    """Returns one night's made-up log. From _SLOW_NIGHT on, three kernels are slower."""
    jitter = random.Random(f"{gpu.arch} {dtype} {night}")
    noise, size = random.Random(f"{gpu.arch} {dtype}"), {"fp16": 2, "fp8": 1}[dtype]
    flops_per_ms = gpu.clock_mhz * 1e3 * gpu.fp16_flops_per_clock * 2 / size
    tiles = itertools.product((32, 128, 256), (64, 128, 256), (64, 128))
    kernels = [
        (pipe, tile, noise.uniform(0.45, 0.7)) for pipe, tile in itertools.product(("compv3", "compv4", "mem"), tiles)
    ]
    parts = [_MARK, "CK Tile Profiling Run\nGPU ID: 0\nImplementation: gemm_universal\n"]
    for number, (m, (n, k)) in enumerate(itertools.product(_M_SIZES, _NK_SIZES), 1):
        parts.append(f"\n{_RULE}\nShape {number}: M={m} N={n} K={k} dtype={dtype} layout=rcr\n{_RULE}\n")
        parts.append(f"Found {len(kernels)} kernels\n")
        moved = (m * k + n * k) * size + 2 * m * n
        for pipeline, (tile_m, tile_n, tile_k), quality in kernels:
            waves = math.ceil(math.ceil(m / tile_m) * math.ceil(n / tile_n) / gpu.units)
            reuse = min(1.0, math.sqrt(tile_m * tile_n) / 160)
            compute_ms = waves * 2 * tile_m * tile_n * k / (flops_per_ms * quality * reuse)
            ms = (0.003 + max(compute_ms, moved / (0.7e6 * gpu.bandwidth_gb_s))) * jitter.uniform(0.98, 1.02)
            ms *= 1.12 if night >= _SLOW_NIGHT and (pipeline, tile_m, tile_k) == ("mem", 32, 64) else 1
            pads = "True_True_True" if pipeline == "mem" else "True_False_False"
            traits = f"{pipeline}_cshuffle_intrawave_{pads}_False"
            name = f"gemm_universal_{dtype}_rcr_{traits}_{tile_m}x{tile_n}x{tile_k}_2x2x1_16x16x32"
            parts.append(_record(name, dtype, (m, n, k), ms, moved))
    return "".join(parts)


def _record(name: str, dtype: str, shape: tuple[int, int, int], ms: float, moved: int) -> str:
    m, n, k = shape
    sizes = {"split_k": 1, "m": m, "n": n, "k": k, "stride_a": k, "stride_b": k, "stride_c": n}
    words = {"dtype_a": dtype, "dtype_b": dtype, "dtype_acc": "fp32", "dtype_c": "fp16"}
    words |= {"layout_a": "RowMajor", "layout_b": "ColumnMajor", "layout_c": "RowMajor"}
    problem = [f'"{key}":{value}' for key, value in sizes.items()] + [
        f'"{key}":"{word}"' for key, word in words.items()
    ]
    figures = {"latency(ms)": ms, "tflops(TFlops)": 2 * m * n * k / 1e9 / ms, "bandwidth(GB/s)": moved / 1e6 / ms}
    result = [f'"{key}": {value:.2f}' for key, value in figures.items()]
    problem_text, result_text = (",\n   ".join(lines) for lines in ([*problem, '"structured_sparsity":false'], result))
    head = f'{{\n "name": "{name}",\n "problem": {{\n   {problem_text}\n}},\n'
    return f'{head} "perf_result": {{\n   {result_text}\n}}\n}}\n'


def _rocminfo(gpu: ToyGpu) -> str:
    entries = {
        "Name": gpu.arch,
        "Marketing Name": f"Synthetic {gpu.arch}",
        "Device Type": "GPU",
        "Max Clock Freq. (MHz)": gpu.clock_mhz,
        "Compute Unit": gpu.units,
        "SIMDs per CU": 4,
        "Wavefront Size": 64,
        "Segment": "GROUP",
        "Size": f"{gpu.lds_kb} KB",
    }
    return (
        _MARK + "*******\nAgent 1\n*******\n" + "".join(f"  {key + ':':<25}{value}\n" for key, value in entries.items())
    )
