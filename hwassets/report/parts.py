"""Packs the report's data into blocks that the page unpacks when it needs them, and keeps them within a size."""

import base64
import gzip
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from hwassets.output.json_values import json_value


@dataclass
class Part:
    """A list whose end the report can do without, so its most important items come first."""

    noun: str
    command: str
    """What shows the items that are left out."""
    items: Sequence[Any]
    total: int
    split: Callable[[Any], Mapping[str, object]]
    """Returns the blocks that hold these items, by their names."""
    blocks: dict[str, str] = field(init=False)

    def __post_init__(self) -> None:
        self.keep(len(self.items))

    def keep(self, count: int) -> None:
        self.items = self.items[:count]
        self.blocks = {name: packed(value) for name, value in self.split(self.items).items()}

    @property
    def size(self) -> int:
        return sum(map(len, self.blocks.values()))


def packed(value: object) -> str:
    """Returns JSON, compressed, as base64. No user's text can end the element that holds that."""
    text = json.dumps(json_value(value), separators=(",", ":"))
    return base64.b64encode(gzip.compress(text.encode(), 6, mtime=0)).decode()


def fit(parts: Sequence[Part], size: int) -> None:
    """Halves the largest part until all together have at most so many bytes."""
    while sum(part.size for part in parts) > size and (left := [part for part in parts if part.items]):
        largest = max(left, key=lambda part: part.size)
        largest.keep(len(largest.items) // 2)
