"""Shortens long names, such as those of kernels, to the parts that tell them apart.

Among `gemm_universal_fp16_rcr_mem_..._32x64x64_...` and its siblings, that is `mem·32x64x64`.
"""

import re
from collections import Counter
from collections.abc import Iterable, Mapping

_LONG_NAME = re.compile(r"(?<!\S)(?=[^\s_]*_)[^\s/]{49,}(?!\S)")
"""A word of over 48 characters that has parts. A path is left whole."""
_SHORT_ENOUGH, _KEPT_ENDS = 20, 19


def short_names(texts: Iterable[str]) -> dict[str, str]:
    """Returns a short form for the long names in these texts. No two names get the same."""
    families: dict[tuple[str, int], list[list[str]]] = {}
    for name in sorted({name for text in set(texts) for name in _LONG_NAME.findall(text)}):
        parts = name.split("_")
        families.setdefault((parts[0], len(parts)), []).append(parts)
    short, has_several_kinds = {}, len({first for (first, _), family in families.items() if family[1:]}) > 1
    for (first, _), family in families.items():
        places = _telling_places(family)
        for parts in family:
            name = "_".join(parts)
            told = "·".join(parts[place] for place in places)
            short[name] = told if told.strip("·") else f"{name[:_KEPT_ENDS]}…{name[-_KEPT_ENDS:]}"
            if places and has_several_kinds:
                short[name] = f"{first}·{short[name]}"
    uses = Counter(short.values())
    return {name: form for name, form in short.items() if uses[form] == 1 and len(form) < len(name)}


def shortened(text: str, names: Mapping[str, str]) -> str:
    return _LONG_NAME.sub(lambda found: names.get(found[0], found[0]), text)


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
