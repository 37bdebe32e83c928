"""Made-up CK Tile output for the demo, from a toy model of a GPU. Every file says that it is synthetic."""

import itertools
import math
import os
import random
import time
from dataclasses import dataclass
from pathlib import Path

_MARK = "# origin: synthetic (made up by hwassets; no GPU produced these figures)\n"
_M_SIZES = (1, 16, 128, 1024, 8192)
_NK_SIZES = ((512, 512), (1536, 7168), (4096, 4096), (8192, 2048))
_NIGHTS = 7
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


def write_demo_inputs(inbox: Path) -> None:
    """Writes the demo's made-up sweeps, with the same bytes every time."""
    for device, gpu in DEMO_GPUS.items():
        folder = inbox / device
        folder.mkdir(parents=True, exist_ok=True)
        files = {"rocminfo.txt": (_rocminfo(gpu), 0)} | {
            f"sweep_{dtype}.log": (_sweep(gpu, dtype, 0), 0) for dtype in ("fp16", "fp8")
        }
        if gpu.arch == "gfx942":
            files |= {f"sweep_fp16.{age}.log": (_sweep(gpu, "fp16", age), age) for age in range(1, _NIGHTS)}
        for name, (text, age) in files.items():
            if not (folder / name).exists():
                (folder / name).write_text(text)
                os.utime(folder / name, (time.time() - age * 86_400,) * 2)


def _sweep(gpu: ToyGpu, dtype: str, nights_ago: int) -> str:
    """Returns one night's made-up log. The last night has one slow result."""
    jitter = random.Random(f"{gpu.arch} {dtype} {nights_ago}")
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
            ms *= 1.2 if (nights_ago, number, pipeline, tile_m + tile_n + tile_k) == (0, 11, "mem", 160) else 1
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
