"""What a CK Tile kernel's name says about it.

Pipelines hold underscores and keep multiplying, so the grammar is anchored on the booleans and the three triples
and never counts tokens. A name that does not fit as a whole gives at most its operation.
"""

import re
from typing import NamedTuple


class Kernel(NamedTuple):
    kernel_name: str | None
    op_type: str | None = None
    """None also for a plain `gemm_` name, which leaves the operation to the log's banner."""
    dtype: str | None = None
    layout: str | None = None
    split_k: int | None = None
    sparse: bool = False
    known: bool = False
    pipeline: str | None = None
    epilogue: str | None = None
    scheduler: str | None = None
    pad_m: bool | None = None
    pad_n: bool | None = None
    pad_k: bool | None = None
    persistent: bool | None = None
    tile_m: int | None = None
    tile_n: int | None = None
    tile_k: int | None = None
    warp_m: int | None = None
    warp_n: int | None = None
    warp_k: int | None = None
    warp_tile_m: int | None = None
    warp_tile_n: int | None = None
    warp_tile_k: int | None = None
    vec_a: int | None = None
    vec_b: int | None = None
    vec_c: int | None = None


_WITH_PERSISTENT_FLAG = (
    *(None, "gemm", "gemm_universal", "gemm_preshuffle", "gemm_multi_d", "gemm_multi_abd", "mx_gemm", "batched_gemm"),
    *("gemm_rowcolquant", "gemm_tensor_quant", "grouped_gemm", "grouped_gemm_rowcolquant", "grouped_gemm_tensorquant"),
)
"""In any other family, what follows the three pad flags can mean something else, such as preshuffle."""
_SUFFIX_OPS = {
    "preshuffle": "gemm_preshuffle",
    "streamk": "gemm_streamk",
    "grouped": "grouped_gemm",
    "batched": "batched_gemm",
    "multid": "gemm_multi_d",
    "multiabd": "gemm_multi_abd",
}
_SCHEDULERS = ("intrawave", "interwave")

# Upstream keeps adding operations, so any words before the dtype and layout name one.
_FAMILY = (
    r"(?:(?P<op>[a-z]+(?:_[a-z]+){0,5}?)_)??"
    r"(?P<dtype>pk_int4_t|pk_fp4_t|(?:fp|bf|tf|int|i|mxfp)\d[a-z0-9]*)_(?P<layout>[rc]{3,4})_"
)
_TRAITS = r"(?P<pipeline>[a-z][a-z0-9_]*?)_(?P<epilogue>[a-z][a-z0-9]*)_(?P<scheduler>[a-z][a-z0-9]*)"
_FLAGS = r"(?P<flags>(?:_(?:[Tt]rue|[Ff]alse)){3,8})"
_TRIPLE = r"\d{1,6}x\d{1,6}x\d{1,6}"
_NAME = re.compile(
    rf"""
    (?:
        {_FAMILY}{_TRAITS}
        (?:{_FLAGS}(?:_(?P<reduction>(?i:atomic|reduction|linear|tree))|(?P<groups>(?:_g[a-z]*\d[\dx]*)+))?)?_
    )?
    (?P<dims>{_TRIPLE}_{_TRIPLE}_{_TRIPLE})
    (?:_(?P<persist>persist|nopers))?
    (?:_splitk(?P<split_k>\d{{1,6}}))?
    (?:_vec(?P<vec>\d{{1,6}}_\d{{1,6}}_\d{{1,6}}))?
    (?:_(?P<suffix>
        preshuffle(?:_permuteN)? | streamk(?:_linear|_tree)? | grouped | batched
        | multid_[A-Za-z0-9]+_d\d+ | multiabd_a\d+_b\d+_d\d+(?:_[A-Za-z0-9]+){{3}}
    ))?
    """,
    re.VERBOSE | re.ASCII,
)
_HEADER_NAME = re.compile(rf"gemm_multi_d_{_TRAITS}(?P<flags>(?:_(?:true|false)){{3}})")

_Flags = tuple[bool | None, bool | None, bool | None, bool | None]


def parse_kernel_name(name: str | None) -> Kernel:
    """Reads a kernel's parameters from its name. A known name loses an executable's `benchmark_` prefix."""
    if name is None:
        return Kernel(None)
    bare = name.removeprefix("benchmark_")
    if match := _NAME.fullmatch(bare):
        return _from_match(bare, match) or _family_alone(name)
    if match := _HEADER_NAME.fullmatch(bare):
        m, n, k = _booleans(match)
        return Kernel(bare, "gemm_multi_d", None, None, None, False, True, *_traits(match), m, n, k)
    return _family_alone(name)


def _family_alone(name: str) -> Kernel:
    """Takes only the operation from a name that is otherwise unknown.

    Plain GEMM is not taken, since the unknown rest of the name may make it another operation.
    """
    match = re.match(_FAMILY, name.removeprefix("benchmark_"), re.ASCII)
    return Kernel(name, match["op"] if match and match["op"] not in ("gemm", "gemm_universal") else None)


def _from_match(name: str, match: re.Match[str]) -> Kernel | None:
    flags = _flags(match)
    if flags is None or {"true", "false"} & set(_traits(match)):
        return None
    sparse, (pad_m, pad_n, pad_k, persistent) = flags
    op = None if match["op"] == "gemm" else match["op"]
    if match["reduction"]:
        op = "gemm_streamk"
    elif match["suffix"]:
        op = _SUFFIX_OPS[match["suffix"].partition("_")[0]]
    # The groups of scales, and the tensors and functions of an epilogue, are part of the work.
    fused = re.sub(r"^multi(?:d|abd)", "", match["suffix"]) if (match["suffix"] or "").startswith("multi") else ""
    op = op and f"{op}{match['groups'] or ''}{fused}".lower()
    split_k = int(match["split_k"]) if match["split_k"] else None
    sizes = map(int, f"{match['dims'].replace('x', '_')}_{match['vec'] or '0_0_0'}".split("_"))
    said = (name, op, match["dtype"], match["layout"], split_k, sparse, True)
    return Kernel._make((*said, *_traits(match), pad_m, pad_n, pad_k, persistent, *sizes))


def _flags(match: re.Match[str]) -> tuple[bool, _Flags] | None:
    """Structured sparsity, and the pad and persistent flags; None if they fit no family."""
    flags = _booleans(match)
    if flags and (match["op"] not in _WITH_PERSISTENT_FLAG or (match["op"], len(flags)) == ("batched_gemm", 3)):
        return False, (flags[0], flags[1], flags[2], None)
    if match["groups"]:
        return None
    if match["persist"] and len(flags) in (0, 3):
        pads = flags or (None, None, None)
        return False, (pads[0], pads[1], pads[2], match["persist"] == "persist")
    if len(flags) == 4 or (len(flags) == 5 and match["op"] == "gemm"):
        return len(flags) == 5 and flags[0], (flags[-4], flags[-3], flags[-2], flags[-1])
    return None


def _booleans(match: re.Match[str]) -> list[bool]:
    return [word[0] in "Tt" for word in (match["flags"] or "").split("_")[1:]]


def _traits(match: re.Match[str]) -> tuple[str | None, str | None, str | None]:
    pipeline, epilogue, scheduler = match.group("pipeline", "epilogue", "scheduler")
    return (pipeline, scheduler, epilogue) if epilogue in _SCHEDULERS else (pipeline, epilogue, scheduler)
