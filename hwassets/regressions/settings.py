"""The [regressions] and [notify] sections of hwassets.toml."""

from typing import Literal, Self

from pydantic import Field, PositiveFloat, model_validator

from hwassets.base.settings import Name, Section

REGRESSIONS_HELP = """
# Results with another `branch` label are kept, but enter no baseline, change or best-of mart.
#
# [regressions]
# main_branches = ["main", "master"]
# repositories = ["../mylib"]     # clones of the measured code, which give history its order. They are only read

# A rule sets the least change that counts for some series, or ignores them. The first that matches applies.
#
# [[regressions.rule]]
# subject = "startup*"            # also device, config and metric; * and ? are wild
# threshold = 0.15                # or: ignore = true
"""
NOTIFY_HELP = """
# A command that gets each new failure once, on its standard input.
#
# [notify]
# command = ["mail", "-s", "hwassets", "lab@example.com"]
# format = "markdown"             # or json
# seconds = 60                    # how long it may run
"""


class Rule(Section):
    device: Name = "*"
    config: Name = "*"
    subject: Name = "*"
    metric: Name = "*"
    threshold: PositiveFloat | None = None
    ignore: bool = False

    @model_validator(mode="after")
    def _has_one_effect(self) -> Self:
        if self.ignore == (self.threshold is not None):
            raise ValueError("give either a threshold or ignore = true")
        if (self.threshold or 0) >= 5:
            raise ValueError(
                f"a threshold is a fraction; for {self.threshold:g}%, write {(self.threshold or 0) / 100:g}"
            )
        return self


class RegressionSettings(Section):
    main_branches: list[Name] = Field(default=["main", "master"], min_length=1)
    repositories: list[Name] = Field(default_factory=list)
    rule: list[Rule] = Field(default_factory=list)


class NotifySettings(Section):
    command: list[Name] = Field(default_factory=list)
    format: Literal["markdown", "json"] = "markdown"
    seconds: PositiveFloat = 60
