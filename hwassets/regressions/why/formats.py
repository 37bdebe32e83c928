"""Writes an explanation for a terminal, a pull request or a program."""

from dataclasses import asdict

from hwassets.output import markdown
from hwassets.output.json_values import json_text
from hwassets.output.printing import wrapped
from hwassets.regressions.why.explanation import Explanation
from hwassets.regressions.why.times import Times


def explanation_text(said: Explanation, form: str) -> str:
    if form == "json":
        return json_text(asdict(said) | {"profiles": list(map(_times_value, said.profiles))})
    text = markdown.text if form == "markdown" else str
    advice = markdown.text_with_code if form == "markdown" else str
    parts = [
        [f"**{text(said.headline)}**" if form == "markdown" else said.headline],
        [f"- {text(one)}" for one in said.differences],
        [text(" ".join(said.remarks))] if said.remarks else [],
        ["No data:", *(f"- {advice(one)}" for one in said.lacking)] if said.lacking else [],
    ]
    lines = [line for part in parts if part for line in ("", *part)][1:]
    if form == "markdown":
        return "\n".join(markdown.as_comment(lines))
    return "\n".join(piece for line in lines for piece in wrapped(line) or [""])


def _times_value(times: Times) -> dict[str, object]:
    changes = sorted(times.changes, key=times.share, reverse=True)
    return asdict(times) | {"changes": [asdict(change) | {"share": times.share(change)} for change in changes]}
