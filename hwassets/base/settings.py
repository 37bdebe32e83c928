"""The base of every section of hwassets.toml."""

import difflib
import re
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator
from pydantic_core import ErrorDetails

from hwassets.base.errors import UsageError

_RUNTIME = r"cpu|cuda(:\d+)?"


def fitting(pattern: str, advice: str) -> AfterValidator:
    """Refuses a text that does not fit the pattern. Pydantic's own would answer with the regular expression."""

    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(advice)  # without the text, which may hold a password
        return text

    return AfterValidator(check)


Name = Annotated[str, Field(min_length=1)]
Runtime = Annotated[str, fitting(_RUNTIME, "write cpu, cuda, or cuda with a number, such as cuda:1")]


def is_runtime(name: str) -> bool:
    return re.fullmatch(_RUNTIME, name) is not None


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, strict=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _name_unknown_keys(cls, data: Any) -> Any:
        for key in data if isinstance(data, dict) else ():
            if key not in cls.model_fields:
                close = difflib.get_close_matches(key, cls.model_fields, 1)
                hint = f"did you mean {close[0]!r}?" if close else f"the keys are {', '.join(cls.model_fields)}"
                raise ValueError(f"unknown key {key!r}; {hint}")
        return data


S = TypeVar("S", bound=Section)


def checked(model: type[S], values: dict[str, Any], where: str) -> S:
    try:
        return model.model_validate(values)
    except ValidationError as error:
        faults = [f"{'.'.join(map(str, fault['loc'])) or 'top level'}: {fault_text(fault)}" for fault in error.errors()]
        raise UsageError(f"{where}: {'; '.join(faults)}") from error


def fault_text(fault: ErrorDetails) -> str:
    return fault["msg"].removeprefix("Value error, ")
