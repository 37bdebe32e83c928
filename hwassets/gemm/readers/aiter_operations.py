"""Decides which operation one of aiter's tables tunes. No column says it, and each tuner writes one table."""

import re
from collections.abc import Iterable
from pathlib import PurePath

_BLOCKSCALE, _PRESHUFFLED = "a8w8_blockscale", "a8w8_blockscale_bpreshuffle"
_STATED = re.compile(r"a\d+w\d+(?:_blockscale|_bpreshuffle|_rowwise)*")
_BATCHED = re.compile(r"(?:a\d+w\d+|bf16)(?:_blockscale)?_batched")
_SIGNS = {
    r"^a8w8_blockscale_cktile": {_BLOCKSCALE, _PRESHUFFLED},  # both tuners use these kernels
    r"fp8gemm_\w*blockscale_BpreShuffle|^flydsl_mxfp8_\w*bpreshuffle|^opus_\w*a8w8_bs_bpreshuf": {_PRESHUFFLED},
    r"I8gemm_\w*perTokenI8_BpreShuffle|^flydsl_bpreshuf": {"a8w8_bpreshuffle"},
    r"f4gemm_": {"a4w4_blockscale"},
}


def operations_of(kernel_name: str) -> set[str] | None:
    """The operations that a kernel of this name can belong to; None if the name does not say."""
    if signed := next((found for sign, found in _SIGNS.items() if re.search(sign, kernel_name)), None):
        return signed
    return {stated[0]} if (stated := _STATED.match(kernel_name)) else None


def batched_operation(kernel_names: Iterable[str], file_name: str) -> str | None:
    """Returns the operation of a table of batched GEMMs, from its kernels' names or else its file's."""
    found = {name[0] for name in map(_BATCHED.match, kernel_names) if name}
    types = re.findall(r"a\d+w\d+(?:_blockscale)?|bf16", PurePath(file_name).name.lower())
    found = found or {f"{name}_batched" for name in types}
    return min(found) if len(found) == 1 else None


def table_operation(kernel_names: Iterable[str], file_name: str, is_general: bool) -> str | None:
    """Returns a table's operation, from its kernels' names or else its file's; None if unclear.

    `is_general` marks the table of the tuner with columns for types and options. Its operation is `gemm`.
    """
    said = [found for name in set(kernel_names) if (found := operations_of(name))]
    possible = set.intersection(*said) if said else None
    if possible is not None and len(possible) < 2:
        return min(possible, default=None)
    if possible is None and is_general:
        return "gemm"
    named = {"a8w8_rowwise" if name == "a8w8" else name for name in _STATED.findall(PurePath(file_name).name.lower())}
    named = named if possible is None else named & possible
    return min(named) if len(named) == 1 else None
