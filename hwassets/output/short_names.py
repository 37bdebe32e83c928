"""Shortens long names, such as those of kernels, to the parts that tell them apart.

Among `gemm_universal_fp16_rcr_mem_..._32x64x64_...` and its siblings, that is `mem·32x64x64`.
"""

import re
from collections import Counter
from collections.abc import Iterable, Mapping

from hwassets.base.keys import fingerprint

_WITH_SETTINGS = r"[^\s/]+(?:, \w+>)?(?: [A-Z][a-z]+[A-Z]\w*: \w+,?){2,}"
"""A word with settings after it, as in `BlkSize: 256,`."""
_WITH_A_TILE = r"(?=[^\s_]*_)(?=\S*\dx\d)[^\s/]{49,}"
"""One of over 48 characters that has parts and a tile. A benchmark's name is made of words that a reader needs."""
LONG_NAME = re.compile(rf"(?<!\S)(?:{_WITH_SETTINGS}|{_WITH_A_TILE})(?!\S)", re.ASCII)
"""The report's script uses this pattern too."""
_BREAK = re.compile(r"_|,? (?=\w+: )")
_SIZES = re.compile(r"\d+x\d+")
_SHORT_ENOUGH, _KEPT_END = 20, 16
_LONGEST_NAME, _CLIPPED_END = 90, 25


def short_names(texts: Iterable[str]) -> dict[str, str]:
    """Returns a short form for the long names in these texts. No two names get the same."""
    families: dict[tuple[str, int], dict[str, list[str]]] = {}
    for name in sorted({name for text in set(texts) for name in LONG_NAME.findall(text)}):
        parts = [part.replace(" ", "") for part in _BREAK.split(name)]
        families.setdefault((parts[0], len(parts)), {})[name] = parts
    short, has_several_kinds = {}, len({first for (first, _), family in families.items() if len(family) > 1}) > 1
    for family in families.values():
        telling = _telling_places(list(family.values()))
        for name, parts in family.items():
            # The first sizes in a kernel's name are its tile, which a reader wants in any case.
            tile = [place for place, part in enumerate(parts) if _SIZES.search(part)][:1]
            places = sorted({*telling, *tile, *[0] * (has_several_kinds or not telling)})
            short[name] = "·".join(parts[place] for place in places) + f"…{name[-_KEPT_END:]}" * (places == [0])
    uses = Counter(short.values())
    short = {name: form if uses[form] == 1 else f"{form}·#{fingerprint(name)[:6]}" for name, form in short.items()}
    return {name: form for name, form in short.items() if len(form) < len(name)}


def shortened(text: str, names: Mapping[str, str]) -> str:
    return LONG_NAME.sub(lambda found: names.get(found[0], found[0]), text)


def _telling_places(family: list[list[str]]) -> list[int]:
    """Starts from the parts that vary, and drops those that the others imply, the least varied first."""
    values = [set(column) for column in zip(*family, strict=True)]
    places = [place for place, seen in enumerate(values) if len(seen) > 1]
    for place in sorted(places, key=lambda place: (len(values[place]), -place)):
        if sum(max(map(len, values[kept])) + 1 for kept in places) <= _SHORT_ENOUGH:
            break
        rest = [other for other in places if other != place]
        if len({tuple(parts[other] for other in rest) for parts in family}) == len(family):
            places = rest
    return places


def clipped(name: str) -> str:
    """Cuts the middle out of a function's name with its templates and arguments."""
    name = name.removeprefix("void ")
    return name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - _CLIPPED_END]}…{name[-_CLIPPED_END:]}"
