"""What a bit width costs in signal to noise, by ONNX Runtime's quantiser: a proxy, never compared with Kneron's."""

import math
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hwassets.base.errors import Unavailable
from hwassets.models.agreement.figures import Agreement, agreements
from hwassets.models.graphs.samples import CalibrationReader
from hwassets.toolchain.calibration import load_samples
from hwassets.toolchain.choices import Choices

VERSION = 4

_HARMLESS_DB = 20
"""A layer whose SNR is so far above the output's adds under 1% of its noise."""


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


def _session(model: Any, shown: Iterable[str] = ()) -> Any:
    import onnx
    import onnxruntime

    outputs = [value.name for value in model.graph.output]
    model.graph.output.extend([onnx.ValueInfoProto(name=name) for name in set(shown).difference(outputs)])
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
            CalibrationReader(samples),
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
    """Yields the model's row, its layers', and the origin of the samples. Every third sample is held out."""
    from hwassets.models.graphs.parts import inputs_of
    from hwassets.toolchain.masks import soften_masks
    from hwassets.toolchain.plain_models import load_plain

    model = load_plain(path)
    samples, origin = load_samples(calibration, inputs_of(model), count)
    tests, outputs = samples[2::3], [value.name for value in model.graph.output]
    caveat = soften_masks(model, _session, samples)
    try:
        quantised = _quantised(model, [sample for index, sample in enumerate(samples) if index % 3 != 2], setting)
    except ValueError as error:
        cause = "its tensors' shapes differ between samples" if "inhomogeneous" in str(error) else error
        raise Unavailable(f"ONNX Runtime's quantiser cannot take it: {cause!s:.200}") from error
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
    found = agreements(
        twins, _session(model, twins), _session(quantised, twins.values()), zip(tests, tests, strict=True)
    )
    snrs = {name: own.snr_db for name, own in found.items() if _has_snr(own)}
    if (worst := min((snrs[name] for name in outputs if name in snrs), default=None)) is None:
        raise Unavailable("its outputs have no SNR: on these samples they are whole numbers, all zero or not finite")
    falls = _falls(model.graph.node, snrs, worst + _HARMLESS_DB)
    rows = [
        {"layer_index": index, "layer": node.name or name, "op_type": node.op_type}
        | {"snr_db": snrs.get(name), "fall_db": falls.get(name)}
        for index, (name, node) in enumerate(layers.items())
    ]
    counts = {"n_calibration": len(samples) - len(tests), "n_test": len(tests)}
    yield {"snr_db": worst, "caveat": caveat, **counts}, rows, origin


def _has_snr(found: Agreement) -> bool:
    return not (found.fault or found.is_whole or found.n_nonfinite) and math.isfinite(found.snr_db)


def _falls(nodes: Iterable[Any], snrs: dict[str, float], best_db: float) -> dict[str, float]:
    """Returns how far each tensor's SNR is below its node's worst input's, counted from `best_db` at most."""
    levels, falls = dict[str, float](), dict[str, float]()
    for node in nodes:
        before = min([best_db, *(levels[name] for name in node.input if name in levels)])
        levels |= {name: snrs.get(name, before) for name in node.output}
        falls |= {name: before - snrs[name] for name in node.output if name in snrs}
    return falls
