"""The settings that make a lab measure by itself: [suites], [[schedules]] and [automation]."""

import re
from typing import Annotated, Self
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import AfterValidator, BeforeValidator, Field, NonNegativeFloat, PositiveFloat, model_validator

from hwassets.base.settings import Name, Section, fitting

PLACEHOLDER = re.compile(r"(?<!\$)\{(\w+)\}")
"""After a dollar sign it is a shell's variable."""
OWN_PLACEHOLDERS = ("out", "commit", "device", "lab")
_OWN_LABELS = ("branch", "checked_out", "cpu", "dirty", "driver", "governor", "gpu", "host", "kernel", "meter", "suite")


def _has_five_fields(cron: str) -> str:
    if len(cron.split()) != 5 and cron not in ("@hourly", "@daily", "@weekly", "@monthly"):
        raise ValueError(f'{cron!r} is not minute, hour, day, month and weekday, such as "0 2 * * *"')
    return cron


def _is_a_zone(name: str) -> str:
    try:
        return ZoneInfo(name).key
    except (ZoneInfoNotFoundError, OSError, ValueError):
        raise ValueError(f'{name!r} is no time zone such as "Europe/Berlin"') from None


def _is_a_list(command: object) -> object:
    if isinstance(command, str):
        raise ValueError('a command is a list of words, such as ["make", "-j"], or ["sh", "-c", "..."] for a shell')
    return command


def _as_list(value: object) -> object:
    return value if isinstance(value, list) else [value]


def _as_text(value: object) -> object:
    return str(value).lower() if isinstance(value, bool) else str(value) if isinstance(value, int | float) else value


Cron = Annotated[str, AfterValidator(_has_five_fields)]
Command = Annotated[
    list[Annotated[str, fitting(r"[^\x00]*", "take out the null character")]], BeforeValidator(_is_a_list)
]
Names = Annotated[list[Name], BeforeValidator(_as_list), Field(min_length=1)]
"""One, or a list."""
Identifier = Annotated[
    str,
    Field(max_length=60),
    fitting(r"[A-Za-z][A-Za-z0-9_-]*", "start with a letter, and use only letters, digits, _ and -"),
]
_Parameter = Annotated[
    str, fitting(r"[A-Za-z][A-Za-z0-9_]*", "start with a letter, and use only letters, digits and _")
]
_Value = Annotated[
    str, Field(max_length=200), BeforeValidator(_as_text), fitting(r"[^\x00-\x1f]+", "write one line of text")
]
_Values = Annotated[list[_Value], BeforeValidator(_as_list), Field(min_length=1)]


class SuiteSettings(Section):
    run: Command = Field(min_length=1)
    build: Command = Field(default_factory=list)
    repository: Name | None = None
    parameters: dict[_Parameter, _Values] = Field(default_factory=dict)
    devices: Names | None = None
    schedule: Cron | None = None
    bisect: bool = False
    repeats: int = Field(default=1, ge=1, le=10_000)
    time_limit_s: PositiveFloat = 3600
    build_time_limit_s: PositiveFloat = 4 * 3600
    most_pairs: int = Field(default=400, ge=6)
    pairs_time_s: PositiveFloat = 600
    energy: bool = True
    power_command: Command = Field(default_factory=list)
    baseline_time_s: PositiveFloat = 3
    baseline_delay_s: NonNegativeFloat = 3

    @model_validator(mode="after")
    def _uses_its_parameters(self) -> Self:
        used = {name for word in (*self.build, *self.run) for name in PLACEHOLDER.findall(word)}
        for name in self.parameters:
            if name in (*OWN_PLACEHOLDERS, *_OWN_LABELS) or name.startswith("suite_"):
                raise ValueError(
                    f"hwassets has a label or a placeholder called {name}; give the parameter another name"
                )
            if name not in used:
                raise ValueError(f"neither run nor build has {{{name}}}, so all its values would measure the same")
        if "commit" in used and not self.repository:
            raise ValueError("{commit} needs a repository")
        return self


class ScheduleSettings(Section):
    cron: Cron
    select: Names
    name: Identifier | None = None


class AutomationSettings(Section):
    follow: Names | None = None
    timezone: Annotated[str, AfterValidator(_is_a_zone)] | None = None


def have_names_apart(suites: dict[str, SuiteSettings]) -> dict[str, SuiteSettings]:
    """Dagster's names have no hyphen."""
    if len({name.replace("-", "_") for name in suites}) < len(suites):
        raise ValueError("two suites' names differ only in - and _")
    return suites
