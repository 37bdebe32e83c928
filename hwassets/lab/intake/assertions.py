"""Validates what a user asserts about a source: its device, run, time, origin and labels."""

from collections.abc import Sequence

from hwassets.base.errors import BadRecord, UsageError, excerpt
from hwassets.base.origins import ORIGINS
from hwassets.base.values import to_name, to_time
from hwassets.lab.storage.entries import Assertions

ASSERTABLE_ORIGINS = tuple(origin for origin in ORIGINS if origin != "measured")  # only hwassets measures


def parse_assertions(
    labels: Sequence[str] = (),
    device: str | None = None,
    run: str | None = None,
    measured_at: str | None = None,
    origin: str | None = None,
) -> Assertions:
    """A message starts with the command line's flag."""
    if origin is not None and origin not in ASSERTABLE_ORIGINS:
        raise UsageError(f"--origin is {excerpt(origin)}; it can be {', '.join(ASSERTABLE_ORIGINS)}")
    if wrong := [label for label in labels if "=" not in label or label.startswith("=")]:
        raise UsageError(f"--label has {excerpt(wrong[0])}, which is not of the form KEY=VALUE")
    try:
        return Assertions(
            device=None if device is None else to_name(device.strip(), "--device"),
            run=None if run is None else to_name(run.strip(), "--run"),
            measured_at=None if measured_at is None else to_time(measured_at, "--measured-at"),
            origin=origin,
            labels={key: value for key, _, value in (to_name(label, "--label").partition("=") for label in labels)},
        )
    except BadRecord as error:
        raise UsageError(str(error)) from error
