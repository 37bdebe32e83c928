"""What the readers of benchmark tools' JSON share."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import datetime
from typing import Any

from hwassets.base.content import Content
from hwassets.base.errors import BadRecord, Refusal, excerpt
from hwassets.base.json_records import JsonText, starts_like_json
from hwassets.base.masking import masked_arguments
from hwassets.base.parameters import Parameters
from hwassets.base.readers import Notes
from hwassets.base.values import tidy_name, to_name, to_text, to_time
from hwassets.results.rows import Result

MOST_REPEATS = 1000
"""A benchmark with more gets one row, for their median."""
_LONGEST_LABEL = 200
"""Every row repeats its labels, and a finding quotes them."""


def has_keys(content: Content, *keys: str) -> bool:
    head = content.text_head
    return all(re.search(rf'"{key}"\s*:', head) for key in keys) and starts_like_json(content)


class Document:
    """One JSON object, which a tool writes whole when it ends."""

    def __init__(self, content: Content) -> None:
        self._text = JsonText(content).text
        try:
            self.fields: dict[str, Any] = json.JSONDecoder().raw_decode(self._text, self._text.index("{"))[0]
        except ValueError as error:
            raise Refusal(f"it is cut or damaged JSON ({error})") from error

    def results(
        self, items: Iterable[Any], keys: list[str], notes: Notes, parse: Callable[[int, Any], Iterable[Result]]
    ) -> Iterator[Result]:
        """Parses each item. Its line is the next one that has its key."""
        line, place = 1, 0
        for item, key in zip(items, keys, strict=True):
            found = max(self._text.find(f'"{key}":', place + 1), place)
            line, place = line + self._text.count("\n", place, found), found
            try:
                yield from list(parse(line, item))
            except BadRecord as error:
                notes.problem(line, str(error))


def as_object(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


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
