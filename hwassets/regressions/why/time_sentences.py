"""Says which kernels or operators account for the difference between two profiles."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import reduce

from hwassets.output.figures import figure, with_unit
from hwassets.output.printing import listed
from hwassets.output.short_names import clipped
from hwassets.regressions.why.times import GPU, LEAST_SHARE, Change, Times

_LEAST_NEW_SHARE = 0.01
_NAMED = 3


def time_sentences(times: Times) -> Iterator[str]:
    step = " a step" * times.is_per_step
    total = f"{_duration(times.a_ms)} -> {_duration(times.a_ms + times.extra_ms)}"
    amount = f"extra {_duration(times.extra_ms)}" if times.extra_ms > 0 else f"{_duration(-times.extra_ms)} saved"
    whole = f"the {amount}{step} {times.place} ({total})"
    groups = times.by_operator()
    if not times.has_moved:
        yield f"The time {times.place} is about the same: {total}{step}."
    elif _are_alike(times, groups):
        yield f"No one part accounts for {whole}: all changed alike, and {_label(groups[0])} is the largest."
    else:
        first, *others = [groups[0], *(one for one in groups[1:_NAMED] if times.share(one) >= LEAST_SHARE)]
        yield f"{_label(first)} accounts for {_share(times, first)} of {whole}: {_details(times, first)}."
        yield from (f"{_label(one)} accounts for {_share(times, one)}: {_details(times, one)}." for one in others)
        if times.share(groups[-1]) <= -2 * LEAST_SHARE:
            yield f"{_label(groups[-1])} went the other way: {_details(times, groups[-1])}."
    yield from _came_and_went(times)


def _are_alike(times: Times, groups: Sequence[Change]) -> bool:
    """Whether one factor explains nearly all of it, also beside the largest part."""
    if len(groups) < 3 or not times.a_ms:
        return False
    rest, growth = reduce(Change.plus, groups[1:]), times.extra_ms / times.a_ms
    return times.share_within(1 + growth) > 0.8 and rest.extra_ms / growth > rest.a_ms / 2


def _label(change: Change) -> str:
    return clipped(change.operator or change.name)


def _share(times: Times, change: Change) -> str:
    share = times.share(change)
    return "more than all" if share > 1.1 else "all" if share >= 0.995 else f"{share:.0%}"


def _details(times: Times, group: Change) -> str:
    said = [f"{_duration(group.a_ms)} -> {_duration(group.b_ms)}"]
    if group.a_calls and group.b_calls and figure(group.a_calls) != figure(group.b_calls):
        said.append(f"in {figure(group.a_calls)} -> {figure(group.b_calls)} calls")
    largest = next(one for one in times.changes if (one.name, one.operator) == (group.name, group.operator))
    if group.operator and group.extra_ms and largest.extra_ms / group.extra_ms > 0.5:
        said.append(f"most of it in {clipped(group.name)}")
    return ", ".join(said)


def _came_and_went(times: Times) -> Iterator[str]:
    a_ms, b_ms = defaultdict[str, float](float), defaultdict[str, float](float)
    for change in times.changes:
        for side, time, calls in ((a_ms, change.a_ms, change.a_calls), (b_ms, change.b_ms, change.b_calls)):
            if calls:
                # An exporter numbers a model's nodes anew, so there only an operator can come or go.
                side[change.name if times.place == GPU else change.operator or change.name] += time
    for word, own, other in (("New", b_ms, a_ms), ("Gone", a_ms, b_ms)):
        names = [name for name in own if name not in other and own[name] >= _LEAST_NEW_SHARE * sum(own.values())]
        names.sort(key=own.__getitem__, reverse=True)
        if timed := [f"{clipped(name)} ({_duration(own[name])})" for name in names]:
            yield f"{word} {times.place}: {listed(timed, _NAMED)}."


def _duration(time_ms: float) -> str:
    return with_unit(time_ms, "ms")
