"""Where a figure comes from, and the rule that whatever rests on made-up data is marked as made up too."""

from typing import TypeVar

REAL_ORIGINS = ("measured", "imported")
ORIGINS = (*REAL_ORIGINS, "estimated", "proxy", "synthetic")

T = TypeVar("T", str, None)


def derived_origin(own: T, *inputs: object) -> str | T:
    """Returns `synthetic` if that is the origin of any input, and else the result's own origin."""
    return "synthetic" if "synthetic" in inputs else own
