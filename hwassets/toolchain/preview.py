"""What a bit width costs in signal to noise, by ONNX Runtime's quantiser: a proxy, never compared with Kneron's."""

import math
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from hwassets.base.errors import Unavailable
from hwassets.toolchain.calibration import load_samples
from hwassets.toolchain.choices import Choices

VERSION = 1


@dataclass(frozen=True)
class Setting:
    data_bits: int
    weight_bits: int
    share: float
    """Of absolute values that the range keeps."""

    @property
    def name(self) -> str:
        usual = Choices.data_analysis_pct if self.data_bits == 8 else Choices.data_analysis_16b_pct
        return f"d{self.data_bits}w{self.weight_bits}" + ("" if self.share == usual else f"-{self.share}")


def distinct_settings(configs: Iterable[Choices]) -> list[Setting]:
    """Every pair of plain widths, and those configs' own shares. Mixed widths and mmse have no stand-in."""
    widths = {"int4": 4, "int8": 8, "int16": 16}
    plain = [Choices(730, dp_bw=data, wt_bw=weight) for data in ("int8", "int16") for weight in widths]
    settings = (
        Setting(widths[c.dp_bw], widths[c.wt_bw], c.data_analysis_pct if c.dp_bw == "int8" else c.data_analysis_16b_pct)
        for c in (*plain, *configs)
        if c.dp_bw in widths and c.wt_bw in widths and c.datapath_range_method == "percentage"
    )
    return list(dict.fromkeys(settings))


class _Reader:
    def __init__(self, samples: list[dict[str, Any]]) -> None:
        self._samples = iter(samples)

    def get_next(self) -> dict[str, Any] | None:
        return next(self._samples, None)


def _session(model: Any, shown: Iterable[str] = ()) -> Any:
    import onnx
    import onnxruntime

    model.graph.output.extend(
        [onnx.ValueInfoProto(name=name) for name in set(shown) - {value.name for value in model.graph.output}]
    )
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = (
        onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    )  # fused integer kernels saturate
    return onnxruntime.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])


def _quantised(model: Any, samples: list[dict[str, Any]], setting: Setting) -> Any:
    import onnx
    from onnxruntime import quantization as q

    with tempfile.TemporaryDirectory() as scratch:
        onnx.save(model, source := Path(scratch, "float.onnx"))
        q.quantize_static(
            source,
            target := Path(scratch, "quantised.onnx"),
            _Reader(samples),
            q.QuantFormat.QDQ,
            per_channel=True,
            activation_type=q.QuantType[f"QInt{setting.data_bits}"],
            weight_type=q.QuantType[f"QInt{setting.weight_bits}"],
            calibrate_method=q.CalibrationMethod.Percentile,
            extra_options={
                "ActivationSymmetric": True,
                "WeightSymmetric": True,
                "CalibPercentile": 100 * setting.share,
            },
        )
        return onnx.load(target)


def preview(
    path: Path, calibration: Path, count: int, setting: Setting
) -> Iterator[tuple[dict[str, Any], list[dict[str, Any]], str]]:
    """Yields the model's row, its layers', and whether the samples are made up. Every third sample is held out."""
    from hwassets.toolchain.plain_models import load_plain

    model = load_plain(path)
    samples, origin = load_samples(calibration, _session(model).get_inputs(), count)
    tests, outputs = samples[2::3], [value.name for value in model.graph.output]
    quantised = _quantised(model, [sample for index, sample in enumerate(samples) if index % 3 != 2], setting)
    there = {name for node in quantised.graph.node for name in node.output}
    layers = {
        node.output[0]: node for node in model.graph.node if node.op_type != "Constant" and node.output[0] in there
    }
    # A tensor's name stays on its value before rounding, unless it is an output.
    twins = {
        name: rounded if (rounded := f"{name}_DequantizeLinear_Output") in there else name
        for name in (*layers, *outputs)
    }
    if not any(node.op_type == "QuantizeLinear" for node in quantised.graph.node):
        raise Unavailable("ONNX Runtime's quantiser finds nothing to quantise in it")
    sessions, energies = (
        (_session(model, twins), _session(quantised, twins.values())),
        {name: np.zeros(2) for name in twins},
    )
    for sample in tests:
        for name, exact, rough in zip(
            twins, sessions[0].run(list(twins), sample), sessions[1].run(list(twins.values()), sample), strict=True
        ):
            if exact.dtype.kind == "f":
                energies[name] += [np.square(exact, dtype=float).sum(), np.square(exact.astype(float) - rough).sum()]
    rows = [
        {"layer_index": index, "layer": node.name or name, "op_type": node.op_type, "snr_db": _snr_db(*energies[name])}
        for index, (name, node) in enumerate(layers.items())
    ]
    worst = min((snr for name in outputs if (snr := _snr_db(*energies[name])) is not None), default=None)
    if worst is None:
        raise Unavailable("its outputs have no SNR: on these samples they are whole numbers, all zero or not finite")
    yield {"snr_db": worst, "n_calibration": len(samples) - len(tests), "n_test": len(tests)}, rows, origin


def _snr_db(signal: float, noise: float) -> float | None:
    return 10 * math.log10(signal / noise) if 0 < signal < math.inf and 0 < noise < math.inf else None
