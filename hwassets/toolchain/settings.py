"""The [toolchain] section of hwassets.toml."""

from typing import Annotated, Any

from pydantic import AfterValidator, Field

from hwassets.base.settings import Section
from hwassets.toolchain.choices import Choices, batch, choose

HELP = """
# Kneron. With this section, a plain `hwassets materialize` writes the 72 configs too.
#
# [toolchain]
# template = "regression_tc.json"             # by default a minimal one, which is not Kneron's
# calibration = { my-model = "samples.npz" }  # for its preview, in place of [models] inputs
# target_snr_db = 20
#
# [toolchain.configs.wide]
# platform = [720, 730]
# dp_bw = "int16"
"""


def _each_platform(stated: dict[str, Any]) -> list[Choices]:
    platforms, chosen, problems = stated.get("platform"), [], list[str]()
    for platform in platforms if isinstance(platforms, list) and platforms else [platforms]:
        try:
            chosen.append(choose(stated | {"platform": platform}))
        except ValueError as error:
            problems += str(error).split("; ")
    if problems:
        raise ValueError("; ".join(dict.fromkeys(problems)))
    return chosen


def _valid(stated: dict[str, Any]) -> dict[str, Any]:
    _each_platform(stated)
    return stated


class ToolchainSettings(Section):
    template: str | None = None
    configs: dict[str, Annotated[dict[str, Any], AfterValidator(_valid)]] = Field(default_factory=dict)
    calibration: dict[str, str] = Field(default_factory=dict)
    samples: int = Field(default=48, ge=3)
    target_snr_db: float = 20

    def named_configs(self) -> list[tuple[str, Choices]]:
        standard = [(f"mode{chosen.mode}_{chosen.optimize}", chosen) for chosen in batch()]
        return standard + [(name, chosen) for name, stated in self.configs.items() for chosen in _each_platform(stated)]
