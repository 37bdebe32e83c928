"""The roofline of one device and config."""

import numpy as np
import pyarrow as pa

from hwassets.base.plots import new_axes, to_png

_BANDS = ((0, 32, "M < 32"), (32, 256, "M < 256"), (256, 4096, "M < 4096"), (4096, np.inf, "M ≥ 4096"))


def roofline(shapes: pa.Table, title: str) -> bytes:
    """Draws the rows of gemm_roofline.sql as a PNG. A roof is drawn only if the device's figure is known."""
    intensity, tflops, m = (shapes[name].to_numpy() for name in ("flops_per_byte", "tflops", "m"))
    origins = ", ".join(sorted(shapes["origin"].unique().to_pylist()))
    axes = new_axes(f"{title} ({origins})", "arithmetic intensity (FLOP/byte)", "best kernel of each shape (TFLOPS)")
    axes.set(xscale="log", yscale="log")
    for colour, (low, high, label) in enumerate(_BANDS):
        if (band := (low <= m) & (m < high)).any():
            axes.scatter(intensity[band], tflops[band], s=18, alpha=0.75, linewidths=0, color=f"C{colour}", label=label)
    peak, bandwidth = (
        max(shapes[name].drop_null().to_pylist(), default=None) for name in ("peak_tflops", "memory_bandwidth_gb_s")
    )
    if peak and bandwidth:
        ridge = 1e3 * peak / bandwidth
        x = np.array([min(intensity.min(), ridge) / 2, ridge, max(intensity.max(), ridge) * 2])
        label = f"roof: {bandwidth / 1e3:g} TB/s, {peak:,.0f} TFLOPS"
        axes.plot(x, np.minimum(peak, x * bandwidth / 1e3), color="0.2", linewidth=1.2, label=label)
    elif peak:
        axes.axhline(peak, color="0.2", linewidth=1.2, label=f"peak: {peak:,.0f} TFLOPS")
    else:
        axes.plot([], [], " ", label="no roof: the device's peak is not known")
    axes.legend(loc="lower right", frameon=False, fontsize=9)
    return to_png(axes)
