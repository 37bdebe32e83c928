"""A config's JSON, laid over the user's template, and the same choices as arguments of ktc's analysis()."""

import copy
import json
import re
from pathlib import Path
from typing import Any

from hwassets.base.errors import UsageError
from hwassets.base.text import decode
from hwassets.toolchain.choices import Choices

VERSION = 1
_SECTIONS = ("dynasty", "knerex", "compiler_piano")
_COMPILING = ("piano_knerex", "compiler_piano")
_SIMULATING = (*_COMPILING, "piano_dynasty", "snr_calculation", "csim")
_MODULES = {
    0: ("only_ip_evaluator",),
    1: _COMPILING,
    2: _SIMULATING,
    3: _SIMULATING,
    51: (*_SIMULATING, "run_nef_kneron_plus"),
}


def load_template(path: Path | None) -> dict[str, Any]:
    """Reads JSON with comments. Without a path, returns a minimal template, which is not Kneron's."""
    if path is None:
        return {section: {} for section in _SECTIONS}
    import json5
    from pygments.lexers.php import PhpLexer
    from pygments.token import Comment

    try:
        # JSON5 has every kind of comment but #, which Kneron's own reader takes. PHP's comments include that one.
        tokens = PhpLexer(startinline=True, stripnl=False).get_tokens(decode(path.read_bytes()))
        template = json5.loads("".join("\n" * text.count("\n") if kind in Comment else text for kind, text in tokens))
    except (OSError, ValueError, RecursionError) as error:
        raise UsageError(
            f"{path}: {error.strerror if isinstance(error, OSError) else f'it is not JSON: {error}'}"
        ) from error
    for section in (*_SECTIONS, "path"):
        if not isinstance(template, dict) or not isinstance(
            template.get(section, {} if section == "path" else None), dict
        ):
            raise UsageError(f"{path}: a template needs the object {section!r}")
    return dict(template)


def _widths(chosen: Choices) -> dict[str, str]:
    widths = {"datapath": chosen.dp_bw, "weight": chosen.wt_bw, "model_in": chosen.in_bw, "model_out": chosen.out_bw}
    return {f"{part}_bitwidth_mode": width for part, width in widths.items()}


def generate(template: dict[str, Any], chosen: Choices) -> dict[str, Any]:
    config, adjusts_bias = copy.deepcopy(template), chosen.optimize != "scaled"
    runs = (f"{chosen.platform}-wqbi" if adjusts_bias else str(chosen.platform), f"{chosen.platform}graphopt")
    config |= {
        "tag": chosen.tag,
        "module_run": dict.fromkeys(_MODULES[chosen.mode], True),
        "mode_run": dict.fromkeys(runs, True),
    }
    config["dynasty"] |= (
        {"do_dump": 2, "num_input_samples": 1000} if chosen.mode == 3 else {"do_dump": 0, "num_input_samples": 1}
    )
    kept = ("percentile", "data_analysis_pct", "data_analysis_threads", "datapath_range_method", "outlier_factor")
    config["knerex"] |= _widths(chosen) | {name: getattr(chosen, name) for name in kept}
    config["knerex"] |= {
        # wqbi-s has the level of scaled in Kneron's generator too, which looks like a slip.
        "dump_level": "10010001011" if chosen.optimize == "wqbi-p" else "00010001001",
        "cpu_bitwidth_mode": chosen.cpu_bw,
        "weight_mix_percentile": 0,
        "need_additional_data_analysis_pct": 1,
        "additional_data_analysis_pcts": [chosen.data_analysis_16b_pct],
    }
    if interleaved := re.fullmatch(r"mix_interleave_(\d+)", chosen.wt_bw):
        config["knerex"] |= {"weight_bitwidth_mode": "mix interleave", "weight_mix_percentile": f"int{interleaved[1]}"}
    config["compiler_piano"] |= {
        "model_optimize": "wqbi" if adjusts_bias else "scaled",
        "node_schedule_mode": chosen.fm_cut,
        "weight_compress": False,
        "limit_input_formats": chosen.limit_input_formats,
        **({"max_onnx_MB": 100_000} if chosen.unlock_size_limit else {}),
    }
    if chosen.debug:
        config.setdefault("path", {})["internal"] = True
    return config


def analysis_arguments(chosen: Choices) -> dict[str, Any]:
    """Returns the arguments for ktc's analysis(). The `optimize` numbers are inferred from Kneron's docs."""
    level = {"scaled": 0, "wqbi-p": 1, "wqbi-s": 3}[chosen.optimize]
    return _widths(chosen) | {
        "mode": chosen.mode,
        "optimize": level + bool(level and chosen.fm_cut == "deep_search"),
        "compiler_tiling": chosen.fm_cut,
        "cpu_node_bitwidth_mode": chosen.cpu_bw,
        "percentage": chosen.data_analysis_pct,
        "percentage_16b": chosen.data_analysis_16b_pct,
        "threads": chosen.data_analysis_threads,
        **{name: getattr(chosen, name) for name in ("datapath_range_method", "percentile", "outlier_factor")},
        **({"flops_ratio": chosen.flops_ratio} if chosen.is_mixbw else {}),
    }


def caveat(chosen: Choices) -> str | None:
    debug_widths = any("interleave" in width or width == "all int8" for width in (chosen.dp_bw, chosen.wt_bw))
    unknown = {
        "platform 540": chosen.platform == 540,
        "mode 51": chosen.mode == 51,
        "its debugging widths": debug_widths,
    }
    named = [what for what, applies in unknown.items() if applies]
    return f"Kneron's public docs do not know {' or '.join(named)}" if named else None


def write_json(path: Path, values: dict[str, Any]) -> Path:
    path.write_text(json.dumps(values, indent=4, sort_keys=True))
    return path
