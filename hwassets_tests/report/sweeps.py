"""Nightly sweeps with a regression and a hostile name."""

import numpy as np

from hwassets_tests.gemm.ck_files import kernel, record

NASTY = "<img src=x onerror=alert(1)></script>&amp;$x$"
SHAPES = ((4096, 4096, 4096), (2048, 4096, 4096))


def sweep(night):
    """Kernel N takes N ms on the first shape. From night 8 on, kernels 3 and 4 take twice that."""
    noise = iter(np.random.default_rng(night).normal(1, 0.002, 100))
    names = {1: kernel(1), 2: kernel(2), 3: kernel(3), 4: NASTY}
    return "# origin: synthetic\nImplementation: gemm_universal\n" + "".join(
        record(tile, shape, name=name, ms=tile * shape[0] / 4096 * (2 if night >= 8 and tile > 2 else 1) * next(noise))
        for shape in SHAPES
        for tile, name in names.items()
    )
