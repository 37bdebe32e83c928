"""The files and builds that the report's rows cite, and the lines of those files."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from hwassets.base import limits
from hwassets.base.content import Content
from hwassets.base.errors import HwassetsError
from hwassets.lab.lab import Lab
from hwassets.lab.querying.lineage import files_behind
from hwassets.lab.storage.state import State
from hwassets.report.excerpts import excerpts_of
from hwassets.report.parts import Part

_COMMAND = "hwassets sql behind -p id=SOURCE"
_MAX_FILES = 8
_QUOTED_LINES, _READ_BYTES = 500_000, 256 * limits.MIB
"""The most that one report quotes and reads, which bounds the time that it takes."""


def citation_parts(lab: Lab, state: State, cited: Iterable[str]) -> list[Part]:
    """Takes each source as ID or ID:LINE, the most important first."""
    lines: dict[str, set[int]] = {}
    for key, _, line in (source.partition(":") for source in dict.fromkeys(cited)):
        if key in state.sources or key in state.materializations:
            lines.setdefault(key, set()).update([int(line)] if line.isdecimal() else [])
    citations = [(key, _citation(state, key)) for key in lines]
    excerpts, total = _excerpts(lab, state, {key: own for key, own in lines.items() if own and key in state.sources})
    return [
        Part("sources", _COMMAND, citations, len(citations), lambda kept: {"sources": dict(kept)}),
        Part("files' cited lines", _COMMAND, excerpts, total, lambda kept: {f"lines {key}": own for key, own in kept}),
    ]


def _citation(state: State, key: str) -> dict[str, Any]:
    if source := state.sources.get(key):
        modified = {"modified": f"{source.added.modified_at:%Y-%m-%d %H:%M} UTC"}
        return {"what": source.added.path, "facts": modified | source.labels}
    built = state.materializations[key]
    files = sorted(state.sources[other].added.path for other in files_behind(state, built))
    more = f" and {len(files) - _MAX_FILES:,} more" if len(files) > _MAX_FILES else ""
    facts = {"built": f"{built.at:%Y-%m-%d %H:%M} UTC on {built.host}"} | (
        {"from": ", ".join(files[:_MAX_FILES]) + more} if files else {}
    )
    return {
        "what": f"{built.asset} [{built.partition}]",
        "facts": facts | built.libraries | built.settings,
        "isBuild": True,
    }


def _excerpts(lab: Lab, state: State, lines: dict[str, set[int]]) -> tuple[Sequence[tuple[str, object]], int]:
    """Returns the record at each cited line, by source and line, and how many of the sources are text."""
    excerpts, total, lines_left, budget = [], 0, _QUOTED_LINES, _Budget()
    for key, cited in lines.items():
        copy = state.sources[key].reading.copy
        with suppress(OSError, HwassetsError):  # its copy may be lost, or be a folder
            if copy is None or not (content := Content(lab.store.path(copy))).is_text:
                continue
            total += 1
            if len(cited) <= lines_left and budget.bytes_left > 0:
                quoted = excerpts_of(budget.lines_of(content), cited)
                if (n_lines := sum(len(one.lines) or 1 for one in quoted.values())) <= lines_left:
                    lines_left -= n_lines
                    excerpts.append((key, quoted))
    return excerpts, total


@dataclass
class _Budget:
    bytes_left: int = _READ_BYTES

    def lines_of(self, content: Content) -> Iterator[tuple[int, str]]:
        for number, text in content.lines():
            self.bytes_left -= len(text)
            if self.bytes_left < 0:
                return
            yield number, text
