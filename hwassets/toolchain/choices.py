"""What can be chosen for a config, under the names of Kneron's generator, and the rules for it."""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

from hwassets.base.keys import fingerprint

PLATFORMS = (520, 530, 540, 630, 720, 730)
_PLAIN = ("int8", "int16")
_ENDS = ("in_bw", "out_bw", "cpu_bw")
_ALLOWED: dict[str, tuple[Any, ...]] = {
    "platform": PLATFORMS,
    "mode": (0, 1, 2, 3, 51),
    "optimize": ("scaled", "wqbi-p", "wqbi-s"),
    "dp_bw": (*_PLAIN, "mix light", "mix balance", "mixbw", "all int8", "mix interleave"),
    "wt_bw": (
        *_PLAIN,
        "int4",
        "mix light",
        "mix balance",
        "mixbw",
        "mix interleave",
        "mix_interleave_8",
        "mix_interleave_16",
    ),
    **dict.fromkeys(_ENDS, _PLAIN),
    "datapath_range_method": ("percentage", "mmse"),
    "fm_cut": ("default", "deep_search"),
    **dict.fromkeys(("limit_input_formats", "unlock_size_limit", "debug"), (False, True)),
}
_SHARES = ("data_analysis_pct", "data_analysis_16b_pct", "percentile", "flops_ratio")


@dataclass(frozen=True)
class Choices:
    platform: int
    mode: int = 2
    optimize: str = "wqbi-p"
    dp_bw: str = "int8"
    wt_bw: str = "int8"
    in_bw: str = "int8"
    out_bw: str = "int8"
    cpu_bw: str = "int8"
    flops_ratio: float = 0.2
    datapath_range_method: str = "percentage"
    data_analysis_pct: float = 0.999
    data_analysis_16b_pct: float = 0.999999
    data_analysis_threads: int = 8
    percentile: float = 0.001
    outlier_factor: float = 1.0
    fm_cut: str = "default"
    limit_input_formats: bool = False
    unlock_size_limit: bool = False
    debug: bool = False

    @property
    def tag(self) -> str:
        return f"mode{self.mode}_{self.platform}_{self.optimize}"

    @property
    def key(self) -> str:
        """The config's tag, with a hash if it sets bit widths or tuning, which the tag leaves out."""
        is_plain = self == Choices(self.platform, self.mode, self.optimize)
        return self.tag if is_plain else f"{self.tag}-{fingerprint(asdict(self))[:8]}"

    @property
    def is_mixbw(self) -> bool:
        return "mixbw" in (self.dp_bw, self.wt_bw)


def choose(stated: Mapping[str, Any]) -> Choices:
    """Validates a config's keys. Raises ValueError with all of its problems."""
    defaults = asdict(Choices(0))
    values = defaults | {"platform": None} | dict(stated)
    unknown = [f"unknown key {key!r}; the keys are {', '.join(defaults)}" for key in stated if key not in defaults]
    if problems := [*unknown, *_value_problems(values), *_platform_problems(values)]:
        raise ValueError("; ".join(problems))
    chosen = Choices(**{key: type(defaults[key])(value) for key, value in values.items()})
    return replace(chosen, in_bw="int16", out_bw="int16", cpu_bw="int16") if chosen.is_mixbw else chosen


def _is_number(value: object) -> bool:
    return type(value) in (int, float)


def _value_problems(values: Mapping[str, Any]) -> Iterator[str]:
    for key, allowed in _ALLOWED.items():
        if values[key] not in allowed or type(values[key]) is not type(allowed[0]):
            yield f"{key} is {values[key]!r}, and can be {', '.join(str(choice).lower() for choice in allowed)}"
    for key in _SHARES:
        if not (_is_number(values[key]) and 0 <= values[key] <= 1):
            yield f"{key} is {values[key]!r}, and can be a share from 0 to 1"
    low, high = values["data_analysis_pct"], values["data_analysis_16b_pct"]
    if _is_number(low) and _is_number(high) and high < low <= 1:
        yield f"data_analysis_16b_pct is {high}, and cannot be below data_analysis_pct, {low}"
    if not (_is_number(values["outlier_factor"]) and 1 <= values["outlier_factor"] < 1e9):
        yield f"outlier_factor is {values['outlier_factor']!r}, and can be 1 or more"
    if type(values["data_analysis_threads"]) is not int or values["data_analysis_threads"] < 1:
        yield f"data_analysis_threads is {values['data_analysis_threads']!r}, and can be 1 or more"


def _platform_problems(values: Mapping[str, Any]) -> Iterator[str]:
    pair = (values["dp_bw"], values["wt_bw"])
    if "mixbw" in pair and not all(width in ("mixbw", "int16") for width in pair):
        yield "mixbw in dp_bw or wt_bw needs mixbw or int16 in the other"
    if values["platform"] == 520:
        for key, only in (dict.fromkeys(("dp_bw", "wt_bw", *_ENDS), "int8") | {"fm_cut": "default"}).items():
            if values[key] != only:
                yield f"{key} is {values[key]!r}, and on 520 can only be {only}"
    if values["platform"] == 720 and values["wt_bw"] == "int4":
        yield f"wt_bw is 'int4', and on 720 can be {', '.join(width for width in _ALLOWED['wt_bw'] if width != 'int4')}"


def platforms_for(**stated: Any) -> list[int]:
    return [platform for platform in PLATFORMS if not any(_platform_problems(asdict(Choices(platform, **stated))))]


def batch() -> list[Choices]:
    """Returns the 72 configs that Kneron's generator makes."""
    return list(itertools.starmap(Choices, itertools.product(PLATFORMS, range(4), _ALLOWED["optimize"])))
