"""The toolchain's reports in JSON, HTML and text, each brought to the same keys and node tables."""

import re
from dataclasses import dataclass, field
from html.parser import HTMLParser
from typing import Any

from hwassets.base import limits
from hwassets.base.content import Content
from hwassets.base.errors import Refusal
from hwassets.base.json_records import load_json, starts_like_json
from hwassets.base.readers import Notes

LEGACY = re.compile(r"\[Evaluation Result\]|=\sOutput\sresult\s=")
"""The headings of the evaluator's two text forms."""
_KEY = re.compile(r"(docker_version|comments|gen fx model \w+|kdp\d{3}/[^:]+):\s*(.*)")
_TIME = re.compile(r"^\[?(?:[\d/-]{8,10}[T ])?\d\d:\d\d:\d\d[\d.,:+Z-]*\]?\s")
_LEGACY_KEYS = {
    "estimate FPS float": "fps",
    "total time": "ITC(ms)",
    "output_fps": "fps",
    "output_total_time": "ITC(ms)",
}
_LEGACY_KEYS |= {f"{bus}_bandwidth_GBPs": f"{bus} bandwidth GB/s" for bus in ("RDMA", "WDMA", "GETW")}


@dataclass
class Report:
    keys: dict[str, Any] = field(default_factory=dict)
    """As the JSON has them. In the old text form, which names no platform, they start with `kdp/`."""
    nodes: dict[str, list[tuple[int, dict[str, str]]]] = field(default_factory=dict)
    """By `kdp530` and the like: each node's line and cells."""


class _Tables(HTMLParser):
    def __init__(self, notes: Notes) -> None:
        super().__init__()
        self.report, self.open_tables, self._notes = Report(), 0, notes
        self._cells: list[str] = []
        self._header: list[str] = []
        self._line = 1
        self._inside, self._platform = False, ""

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self._inside |= tag in ("th", "td", "h2")
        if tag in ("tr", "h2"):
            self._cells, self._line = [], self.getpos()[0]
        if tag in ("th", "td", "h2"):
            self._cells.append("")
        if tag == "table":
            self._header, self.open_tables = [], self.open_tables + 1

    def handle_data(self, data: str) -> None:
        if self._inside and self._cells:
            self._cells[-1] += data

    def handle_endtag(self, tag: str) -> None:
        self._inside &= tag not in ("th", "td", "h2")
        self.open_tables -= tag == "table"
        cells = [cell.strip() for cell in self._cells] if tag in ("tr", "h2") else []
        if not cells:
            return
        self._cells = []  # or a second </tr> would repeat the row
        if tag == "h2":
            self._platform = cells[0]
        elif not self._header:
            self._header = cells
        elif len(cells) != len(self._header):
            self._notes.problem(
                self.getpos()[0], f"the row has {len(cells)} cells and the header has {len(self._header)}"
            )
        elif "node" in self._header:
            self.report.nodes.setdefault(self._platform, []).append(
                (self._line, dict(zip(self._header, cells, strict=True)))
            )
        elif len(cells) == 2:
            self.report.keys[cells[0]] = cells[1]


def read_form(content: Content, notes: Notes) -> Report:
    if starts_like_json(content):
        if not isinstance(keys := load_json(content), dict):
            raise Refusal("it is not one JSON object")
        return Report(keys)
    lines, size = [], 0
    for _, line in content.lines():
        lines.append(line.replace("\xa0", " "))  # as text that was copied from a web page has
        if (size := size + len(line)) > 64 * limits.MIB:
            raise Refusal("it is a report larger than the limit of 64 MiB")
    if "<table" not in content.text_head:
        return _text(lines, notes)
    tables = _Tables(notes)
    try:
        tables.feed("".join(lines))
    except AssertionError as error:  # how the parser answers a broken declaration
        raise Refusal(f"it is damaged HTML ({error})") from error
    if tables.open_tables:
        notes.problem(len(lines), "the file ends inside a table")
    return tables.report


def _text(lines: list[str], notes: Notes) -> Report:
    report, header, is_legacy = Report(), list[str](), any(map(LEGACY.search, lines))
    for number, line in enumerate(lines, 1):
        line, found = _TIME.sub("", line).strip(), dict[str, str]()
        cells = [cell.strip() for cell in line.removesuffix(",").split(",")]
        if entry := _KEY.fullmatch(line):
            found = {entry[1]: entry[2]}
        elif is_legacy and (entry := re.fullmatch(r"([A-Za-z][A-Za-z_# ]*) = (.+)", line)):
            found = {f"kdp/{_LEGACY_KEYS.get(entry[1], entry[1])}": entry[2]}
        elif is_legacy and (entry := re.search(r"has (\d+) CPU ops|CPU ops types: (.*?)\.?$", line)):
            found = {"kdp/n_cpu_nodes": entry[1]} if entry[1] else {"kdp/cpu_node": entry[2]}
        elif cells[:2] == ["", "node"]:
            header = cells
        elif header and cells[0].isdecimal():
            platform = next((key[:6] for key in reversed(report.keys) if key.startswith("kdp")), "")
            if len(cells) == len(header):
                report.nodes.setdefault(platform, []).append((number, dict(zip(header, cells, strict=True))))
            else:
                notes.problem(number, f"the row has {len(cells)} cells and the header has {len(header)}")
        if number == len(lines) and not lines[-1].endswith("\n") and _may_be_cut(found):
            notes.problem(number, "the file ends inside this figure, which may be cut; if it is whole, end the line")
            continue
        if any(report.keys.get(key, value) != value for key, value in found.items()):
            raise Refusal(f"line {number}: a second report starts here; save each as a file of its own")
        report.keys |= found
    return report


def _may_be_cut(found: dict[str, str]) -> bool:
    return any(key.startswith("kdp") and re.fullmatch(r"[\d.e+-]+", value) for key, value in found.items())
