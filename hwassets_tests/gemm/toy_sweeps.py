"""Made-up sweeps whose best kernels are known: the tile nearest to M, and four stages where K is large."""

import itertools
import math

from hwassets.gemm.picker.kernels import Kernel
from hwassets.gemm.picker.sweep import gather

HEADER = "kernel,m,n,k,dtype,layout,tile_m,tile_n,tile_k,stages,pad_m,pad_n,pad_k"
SHAPES = list(itertools.product((8, 16, 48, 64, 96, 256, 512, 1024), (256, 1024), (128, 900, 1100, 8192)))


def speed(shape, tile, stages):
    m, _, k = shape
    nearest = 16 if m <= 16 else 64 if m <= 96 else 256
    return 100 * 0.8 ** abs(math.log2(tile / nearest)) * (1 if (stages == 4) == (k > 1000) else 0.9)


def row(shape, tile, stages, name=None, pads="true"):
    m, n, k = shape
    return f"{name or f't{tile}s{stages}'},{m},{n},{k},fp16,rcr,{tile},64,32,{stages},{pads},{pads},{pads}"


def table(shapes=SHAPES):
    runs = itertools.product(shapes, (16, 64, 256), (2, 4))
    return f"{HEADER},tflops\n" + "".join(f"{row(*run)},{speed(*run):.4f}\n" for run in runs)


def sweep_of(results, layout="rcr"):
    """Takes (shape, kernel or its name, TFLOPS), with None for a run that failed."""
    return gather(
        (*shape, 1, tflops, tflops is None, "measured", "fp16", layout, *(Kernel(one) if isinstance(one, str) else one))
        for shape, one, tflops in results
    )
