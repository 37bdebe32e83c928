"""Turns what a benchmark tool states into results: its figures, names, times and environment."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import datetime
from typing import NamedTuple

from hwassets.base.content import Content
from hwassets.base.errors import BadRecord, excerpt
from hwassets.base.masking import masked_arguments
from hwassets.base.parameters import Parameters, parameters_of
from hwassets.base.printed import Section, sections
from hwassets.base.readers import Notes
from hwassets.base.values import tidy_name, to_float, to_name, to_text, to_time
from hwassets.results.rows import Result

MOST_REPEATS = 1000
"""A benchmark with more gets one row, for their median."""
_LONGEST_LABEL = 200
"""Every row repeats its labels, and a finding quotes them."""


class Figure(NamedTuple):
    metric: str
    value: object
    """As the tool gives it; None if it gives none."""
    unit: str
    line: int | None = None
    """Where it stands, if that is not its benchmark's line."""


def results_of(benchmark: Result, judged: Iterable[Figure], kept: Iterable[Figure] = ()) -> list[Result]:
    """Returns a result for each figure that has a value. A failed benchmark gets one for each that is judged."""

    def result(figure: Figure, is_judged: bool) -> Result:
        value = None if figure.value is None else to_float(figure.value, figure.metric)
        is_watched = is_judged and benchmark.is_watched
        metric = to_name(figure.metric, "a figure's name")
        line = figure.line or benchmark.line
        return benchmark._replace(line=line, metric=metric, value=value, unit=figure.unit, is_watched=is_watched)

    if benchmark.failure:
        return [result(figure, True) for figure in judged]
    figures = [(figure, True) for figure in judged] + [(figure, False) for figure in kept]
    return [result(figure, is_judged) for figure, is_judged in figures if figure.value is not None]


def outcome_of(benchmark: Result, failure: str | None) -> Result:
    """Returns the figure `errors`, which is 0 or a failure.

    A run that fails early does not say all that its other figures' subjects hold, so those cannot show its failure.
    """
    return benchmark._replace(metric="errors", value=None if failure else 0, unit="", better="lower", failure=failure)


def stated_parameters(said: Mapping[str, object], usual: Mapping[str, str] | None = None) -> Parameters:
    """Leaves out those with their `usual` value, so that a release which prints one more starts no new series."""
    return tuple(pair for pair in parameters_of(said, Notes()) if pair not in (usual or {}).items())


def stated_direction(better: object) -> str | None:
    word = None if better is None else str(better).lower()
    if word not in (None, "lower", "higher"):
        raise BadRecord(f"better is {excerpt(better)}, neither lower nor higher")
    return word


def runs_in_log(
    content: Content, notes: Notes, start: str, parse: Callable[[Section], Iterable[Result]], end: str | None = None
) -> Iterator[Result]:
    """Parses each run, as `sections` does. Between two, a script may have changed what the log does not show."""
    firsts: dict[tuple[object, ...], int] = {}

    def checked(run: Section) -> Iterator[Result]:
        for result in parse(run):
            series = result.run.device, result.benchmark, result.parameters, result.metric
            if firsts.setdefault(series, run.line) != run.line:
                notes.warn(
                    f"it has several runs of {excerpt(result.benchmark)}, which count as repeats; "
                    "if their settings differ, give each a file and a --config of its own"
                )
            yield result

    return sections(content, notes, start, checked, end)


def interpreter(machine: Mapping[str, object]) -> str | None:
    """Such as CPython-3.13. Each one's results are series of their own."""
    implementation, version = (stated_name(machine.get(key)) for key in ("python_implementation", "python_version"))
    return version and f"{implementation or 'Python'}-{'.'.join(version.split('.')[:2])}"


def snake_case(label: str) -> str:
    return re.sub(r"[^a-z0-9.]+", "_", label.lower()).strip("_")


def time_label(time: datetime) -> str:
    return f"{time.isoformat(timespec='seconds')}Z"


def commit_time_label(value: object) -> str | None:
    """Returns None where the tool has no such time, as outside a repository or for a pull request."""
    try:
        return time_label(to_time(value, ""))
    except BadRecord:
        return None


def stated_name(value: object) -> str | None:
    """A machine's, commit's or branch's name, or None where the tool could not find it out."""
    try:
        return None if value in ("unknown", "(unknown)", "unversioned") else tidy_name(to_name(value, ""))
    except BadRecord:
        return None


def stated_labels(said: Mapping[str, object]) -> Parameters:
    """Returns what a tool says of its environment, with secrets masked, and without lists, objects and long texts."""
    labels = {}
    for key, value in said.items():
        name = stated_name(re.sub(r"[\s=]+", "_", key))
        text = stated_name(to_text(value)) if isinstance(value, str | int | float) else None
        if name and text and len(text) <= _LONGEST_LABEL:
            labels[name] = masked_arguments([f"{name}={text}"])[0].partition("=")[2]
    return tuple(sorted(labels.items()))


def numbered(name: str, place: int, notes: Notes, advice: str) -> str:
    """Keeps apart the entries that share a name. `place` is an entry's among those, from 1."""
    if place == 1:
        return name
    notes.warn(f"several entries are called {excerpt(name)}, and only their order tells them apart; {advice}")
    return f"{name} #{place}"


def stated_time(value: object, notes: Notes) -> datetime | None:
    try:
        return None if value is None else to_time(value, "its time")
    except BadRecord as error:
        notes.warn(f"the file's own time counts, since {error}")
        return None
