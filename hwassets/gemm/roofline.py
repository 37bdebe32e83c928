"""The roofline of one device and config."""

import numpy as np

from hwassets.output.plots import Axes, Rows, add_legend, add_note, make_logarithmic, name_points, new_axes

_BANDS = ((0, 32, "M < 32"), (32, 256, "M < 256"), (256, 4096, "M < 4096"), (4096, np.inf, "M ≥ 4096"))
_NAMED_SHAPES = 12


def roofline(shapes: Rows, title: str) -> Axes:
    """Draws the rows of the query roofline_points. A roof is drawn only if the device's figure is known."""
    intensity, tflops, spread, m = (
        np.array([row[name] for row in shapes], float) for name in ("flops_per_byte", "tflops", "spread", "m")
    )
    axes = new_axes(title, "arithmetic intensity (FLOP/byte)", "best kernel of each shape (TFLOPS)")
    for colour, (low, high, label) in enumerate(_BANDS):
        if (band := (low <= m) & (m < high)).any():
            errors = (tflops * spread)[band] if np.isfinite(spread[band]).any() else None
            axes.errorbar(intensity[band], tflops[band], errors, fmt="o", ms=4, color=f"C{colour}", label=label)
    peak, bandwidth = (max(row[name] or 0 for row in shapes) for name in ("peak_tflops", "memory_bandwidth_gb_s"))
    if peak and bandwidth:
        ridge = 1e3 * peak / bandwidth
        x = np.array([min(intensity.min(), ridge) / 2, ridge, max(intensity.max(), ridge) * 2])
        label = f"roof: {bandwidth / 1e3:g} TB/s, {peak:,.0f} TFLOPS"
        axes.plot(x, np.minimum(peak, x * bandwidth / 1e3), color="0.2", linewidth=1.2, label=label)
    elif peak:
        axes.axhline(peak, color="0.2", linewidth=1.2, label=f"peak: {peak:,.0f} TFLOPS")
        add_note(axes, "The roof has no slope, since the device's memory_bandwidth_gb_s is not set.")
    else:
        add_note(axes, "There is no roof, since the device's peak is not known.")
    if np.isfinite(spread).any():
        add_note(axes, "Bars: one standard deviation of that kernel's earlier runs.")
    make_logarithmic(axes, "x", "y")
    add_legend(axes)
    # The fastest shape, and then others from across the range.
    order = np.argsort(-tflops)
    named = order[np.unique(np.linspace(0, len(order) - 1, _NAMED_SHAPES).round().astype(int))]
    name_points(axes, ((intensity[place], tflops[place], shapes[place]["shape"]) for place in named))
    return axes
