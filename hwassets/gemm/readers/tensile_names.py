"""What a Tensile kernel's name says about its problem. All that stands before the tile describes the problem.

In `Cijk_Alik_Bljk_F8H_HHS_BH_Bias_MT64x64x32`, `Alik_Bljk` is the layout and `F8H` are the types of A and B in memory.
`HHS` are those of the multiplication, C and the sum. An older name has one type and then its flags, as in `HBH`.
"""

import re

from hwassets.base.errors import BadRecord, excerpt
from hwassets.base.values import to_name
from hwassets.gemm.readers import products
from hwassets.gemm.rows.records import PRESHUFFLED, ROWWISE, SCALED, Context, Options

_TYPES = {
    "H": "fp16",
    "B": "bf16",
    "S": "fp32",
    "D": "fp64",
    "C": "complex64",
    "Z": "complex128",
    "X": "tf32",
    "F8": "fp8",
    "F8N": "fp8",
    "B8": "bf8",
    "B8N": "bf8",
    "F6": "fp6",
    "B6": "bf6",
    "F4": "fp4",
    "I4": "int4",
    "I8": "int8",
    "4xi8": "int8",
    "I": "int32",
}
_TYPE = f"(?:{'|'.join(sorted(_TYPES, key=len, reverse=True))})(?![468N])"
_FLAGS = r"B?(?P<wide_sum>H)?(?P<alternative>RZ?)?I?(?:Ic)?"
"""It can add C; it sums in a wider type; it takes fp16 through bf16; its strides are free."""
_LAYOUT = re.compile(r"Cijk_A(?P<a>ilk|lik)(?P<conj_a>_?C)?_B(?P<b>ljk|jlk)(?P<conj_b>C|_C(?=_[CZ]_))?_")
_SEVERAL_TYPES = re.compile(
    rf"""(?!SBI) (?:(?P<stored_a>{_TYPE})(?P<stored_b>{_TYPE})_)?
    (?P<a>{_TYPE})(?P<b>{_TYPE})?(?P<c>{_TYPE})(?P<sum>[SI])(?=_|$)""",
    re.VERBOSE,
)
_ONE_TYPE = re.compile(rf"(?P<a>{_TYPE})(?P<b>[FB]8N?)?(?={_FLAGS}(?:_|$))")
_SCALINGS = {"SAB": SCALED, "SABV": ROWWISE}
_SPARSE = re.compile(r"SP[AB](?:ML\d)?")
_ARITHMETIC = re.compile(rf"M({_TYPE})")
_NEEDS_NO_WORD = re.compile(rf"{_FLAGS}|M{_TYPE}|UserArgs|GB|Bias|SABV?|STA|SPA")
"""The words that do not change the work, and those that `Options` has a field for."""
_FEATURE = re.compile(r"(?:Bias|SP[AB]|SAB|MX[AB]|Aux|Grad|H?A)\w*|S(?:CD|AV|TB|R)|GG|FDM?N|AmaxD")


def problem_of(name: str) -> Context:
    layout = _LAYOUT.match(to_name(name, "a kernel's name"))
    if layout is None:
        raise BadRecord(f"its kernel {excerpt(name)} is a contraction that is no GEMM")
    problem, *tile = re.split(r"_MT\d", name[layout.end() :], maxsplit=1)
    found = _SEVERAL_TYPES.match(problem) or _ONE_TYPE.match(problem)
    types = {role: _TYPES.get(letter) for role, letter in found.groupdict().items()} if found else {}
    words = problem[found.end() if found else 0 :].split("_")
    flags = [match for word in words if (match := re.fullmatch(_FLAGS, word))]
    others = [word for word in words if not _NEEDS_NO_WORD.fullmatch(word) and (tile or _FEATURE.fullmatch(word))]
    others += [role for role in ("conj_a", "conj_b") if layout[role]]
    others += [f"alt_{match['alternative']}" for match in flags if match["alternative"]]
    a, b = types.get("a"), types.get("b") or types.get("a")
    arithmetic = next((_TYPES[match[1]] for word in words if (match := _ARITHMETIC.fullmatch(word))), None)
    if types.get("stored_a"):
        arithmetic = arithmetic or a
        others += [f"and_{b}"] if b != a else []
    return Context(
        layout=products.blas_layout("T" if layout["a"] == "lik" else "N", "T" if layout["b"] == "jlk" else "N"),
        dtype=types.get("stored_a") or a,
        dtype_b=types.get("stored_b") or b,
        dtype_c=types.get("c") or ("int32" if problem.startswith("4xi8") else a),
        sparse=any(map(_SPARSE.fullmatch, words)),
        options=Options(
            scaling=next((_SCALINGS[word] for word in words if word in _SCALINGS), None),
            layout=PRESHUFFLED if "STA" in words else None,
            bias=any(word.startswith("Bias") for word in words),
            others=tuple(others),
            arithmetic=arithmetic,
            accumulator=types.get("sum") or (None if any(match["wide_sum"] for match in flags) else a),
        ),
        tile=products.tile_in(name),
        library="tensile",
    )
