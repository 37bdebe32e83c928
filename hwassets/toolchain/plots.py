"""Signal to noise, layer by layer."""

from hwassets.output.plots import Axes, Rows, add_legend, new_axes, plain

_NAMED_LAYERS = 40


def snr_by_layer(layers: Rows, target_db: float, title: str) -> Axes:
    shown = [row for row in layers if row["snr_db"] is not None]
    axes = new_axes(title, "" if len(shown) <= _NAMED_LAYERS else "layer", "SNR (dB), by ONNX Runtime's quantiser")
    axes.plot([row["snr_db"] for row in shown], "o-", markersize=4)
    axes.axhline(target_db, color="C3", linestyle="--", linewidth=1, label="target")
    if len(shown) <= _NAMED_LAYERS:
        axes.set_xticks(
            range(len(shown)), [plain(row["layer"][-16:]) for row in shown], rotation=60, ha="right", fontsize=8
        )
    add_legend(axes)
    return axes
