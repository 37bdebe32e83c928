"""The terms that a lab judges by: its rules and acceptances, as rows. They change verdicts, but no history."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator

from hwassets.base.tables import Table
from hwassets.lab.storage.entries import Acceptance, Rename
from hwassets.lab.storage.renames import carries_parameters
from hwassets.lab.storage.shared_tables import Rows
from hwassets.lab.storage.state import State
from hwassets.regressions.settings import RegressionSettings, Rule
from hwassets.regressions.state.tables import ACCEPTED, PATTERNS, RULES

_Pattern = tuple[str, ...]
"""A pattern for LIKE, in pieces that are each a wildcard or one escaped character."""

_ESCAPED = {"\\": "\\\\", "%": "\\%", "_": "\\_"}
_WILDCARDS = {"*": "%", "?": "_"}
"""Only these are wild, since the names of benchmarks often hold brackets."""


def verdict_inputs(state: State, settings: RegressionSettings) -> dict[Table, Rows]:
    rules = [
        {"position": position, "threshold": rule.threshold, "is_ignored": rule.ignore} | patterns
        for position, rule in enumerate(settings.rule, 1)
        for patterns in _rule_patterns(state, rule)
    ]
    moved = configs_read_again(state)
    accepted = (
        row | {"config": config}
        for acceptance in state.acceptances.values()
        for row in accepted_rows(acceptance)
        for config in [row["config"], *moved.get((acceptance.change_id, str(row["config"])), ())]
    )
    return {RULES: rules, ACCEPTED: accepted}


def configs_read_again(state: State) -> dict[tuple[str, str], list[str]]:
    """Returns, by acceptance and former config, the configs that a newer reader has since given those results."""
    moved: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
    for source in state.sources_where(lambda one: one.is_live and one.has_new_configs) if state.acceptances else ():
        before, now = source.past.readings[0].all_configs, source.past.readings[-1].all_configs
        earlier = [key for key, acceptance in state.acceptances.items() if acceptance.accepted_at < source.read_at]
        for key in itertools.product(earlier, before - now):
            moved[key] |= now - before
    return {key: sorted(configs) for key, configs in sorted(moved.items())}


def accepted_rows(acceptance: Acceptance) -> Iterator[dict[str, object]]:
    shared = ("change_id", "domain", "device", "until", "reason", "accepted_at", "accepted_by")
    for series in acceptance.series:
        row = {name: getattr(acceptance, name) for name in shared}
        row |= {name: getattr(series, name) for name in ("config", "subject", "metric", "origin")}
        row["device"] = series.device or acceptance.device
        if series.before is not None and series.after is not None:
            sign = 1 if series.after > series.before else -1
            row["level_before"], row["level_after"] = (sign * _log(value) for value in (series.before, series.after))
        yield row


def _log(value: float) -> float:
    return math.log(max(value, 1e-300))


def _rule_patterns(state: State, rule: Rule) -> Iterator[dict[str, str]]:
    """Yields the rule as it is written, and then for the new names of whatever it matched before a rename."""
    choices = (_likes(getattr(rule, name), state.renames.of_kind(name)) for name in PATTERNS)
    return (dict(zip(PATTERNS, chosen, strict=True)) for chosen in itertools.product(*choices))


def _likes(written: str, renames: list[Rename]) -> list[str]:
    patterns = [tuple((_ESCAPED | _WILDCARDS).get(character, character) for character in written)]
    for rename in renames if written != "*" else ():
        followed = [new for pattern in patterns for new in _followed(pattern, rename)]
        patterns = list(dict.fromkeys(patterns + followed))
    return ["".join(pattern) for pattern in patterns]


def _followed(pattern: _Pattern, rename: Rename) -> Iterator[_Pattern]:
    """With `fft` renamed to `dft`, `f* size=64` gives `dft size=64` and `dft * size=64`."""
    if () in _rests(pattern, rename.old):
        yield _exactly(rename.new)
    if carries_parameters(rename):
        yield from (_exactly(f"{rename.new} ") + rest for rest in sorted(_rests(pattern, f"{rename.old} ")) if rest)


def _rests(pattern: _Pattern, start: str) -> set[_Pattern]:
    """Returns what can be left of the pattern once it has matched the start of a name."""
    rests = _past_wildcards(pattern)
    for character in _exactly(start):
        waiting = {rest for rest in rests if rest[:1] == ("%",)}
        advanced = {rest[1:] for rest in rests if rest[:1] in (("_",), (character,))}
        rests = {shorter for rest in waiting | advanced for shorter in _past_wildcards(rest)}
    return rests


def _past_wildcards(pattern: _Pattern) -> set[_Pattern]:
    """A leading % may match nothing."""
    return {pattern} | (_past_wildcards(pattern[1:]) if pattern[:1] == ("%",) else set())


def _exactly(text: str) -> _Pattern:
    return tuple(_ESCAPED.get(character, character) for character in text)
