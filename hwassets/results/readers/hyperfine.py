"""Reads the JSON that hyperfine exports. It states no machine, time or commit."""

import re
import statistics
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from hwassets.base.content import Content
from hwassets.base.errors import BadRecord, excerpt
from hwassets.base.masking import masked
from hwassets.base.parameters import parameters_of
from hwassets.base.readers import Notes
from hwassets.base.values import to_float, to_name, to_text
from hwassets.results.readers.documents import MOST_REPEATS, Document, as_list, as_object, has_keys
from hwassets.results.rows import Result, Run, results_reader

_AFTER_SUMMARY = re.compile(r'\ABenchmark #?1: (?:.*\n)+?\{\s*"results":\s*\[\s*\{\s*"command":')


def _command(line: int | None, fields: dict[str, Any], names: dict[str, str]) -> Iterator[Result]:
    parameters = parameters_of(as_object(fields.get("parameters")), Notes())
    name = names[to_name(fields.get("command"), "command")]
    result = Result(line, Run(), name, None, "s", parameters=parameters)
    times = [to_float(seconds, "a run's time") for seconds in as_list(fields.get("times"))]
    codes = as_list(fields.get("exit_codes")) or [0] * len(times)
    if not times or len(codes) != len(times):
        raise BadRecord("it has no times, or not one exit code for each")
    good = [seconds for seconds, code in zip(times, codes, strict=True) if code == 0]
    if len(good) > MOST_REPEATS:
        low, middle, high = statistics.quantiles(good, method="inclusive")
        yield result._replace(value=middle, n_repeats=len(good), quartiles=(low, high))
    else:
        yield from (result._replace(value=seconds) for seconds in good)
    for code in [code for code in codes if code != 0][:MOST_REPEATS]:
        yield result._replace(failure=f"it exited with {code}" if isinstance(code, int) else "a signal ended it")
    for key in ("user", "system") if len(good) == len(times) else ():
        if key in fields:
            mean = to_float(fields[key], key)
            yield result._replace(value=mean, metric=f"{key}_time", n_repeats=len(times), is_watched=False)


def _masked_names(commands: Iterable[str]) -> dict[str, str]:
    """Commands that differ only in a secret are numbered, so that they stay apart."""
    names, counts = {}, Counter[str]()
    for command in commands:
        name = masked(command)
        counts[name] += 1
        names[command] = name if counts[name] == 1 else f"{name} #{counts[name]}"
    return names


def _results(content: Content, notes: Notes) -> Iterator[Result]:
    document = Document(content)
    commands = as_list(document.fields.get("results"))
    named = Counter(
        (to_text(as_object(one).get("command")), to_text(as_object(one).get("parameters"))) for one in commands
    )
    names = _masked_names(dict.fromkeys(command for command, _ in named))
    for (name, _), count in named.items():
        if count > 1:
            notes.warn(
                f"{count} commands are called {excerpt(names[name])}, and count as repeats; give each its own -n"
            )
    keys = ["command"] * len(commands)
    return document.results(commands, keys, notes, lambda line, item: _command(line, as_object(item), names))


def _recognise(content: Content) -> bool:
    """With `--export-json -`, a summary of any length comes first."""
    return has_keys(content, "results", "command", "mean", "times") or bool(_AFTER_SUMMARY.search(content.text_head))


HYPERFINE = results_reader("hyperfine_json", 2, _recognise, _results)
