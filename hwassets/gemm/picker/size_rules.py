"""Which shapes a kernel can run: the numbers that M, N and K must be multiples of, the least K, the largest matrices.

A kernel's name or table states the rule, and its results correct it. CK Tile's rules follow `IsSupportedArgument` in
upstream's universal_gemm_kernel.hpp, which checks only the sizes along which a matrix is contiguous. Classic CK's
follow `CheckValidity` in gridwise_gemm_xdl_cshuffle_v3.hpp.
"""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hwassets.gemm.picker.kernels import Kernel, Traits, stated_traits
from hwassets.gemm.picker.shapes import Floats, Ints, Mask, Shape
from hwassets.gemm.picker.sweep import Sweep
from hwassets.gemm.rows.kernel_names import parse_kernel_name
from hwassets.gemm.rows.records import BYTES
from hwassets.gemm.rows.work import usual_output

_UNKNOWN = 0
_LARGEST_TILE = 256  # stands in for a tile that is not known
_BEYOND_ANY_SIZE = 2**40
_LOAD_BYTES = 16
_CK_MATRIX_BYTES = 2**31  # CK's offsets into a matrix have 32 bits and a sign
_CLASSIC_CK = re.compile(r"Device(?:Batched)?Gemm|GemmXdl")
_CK_WIDTHS = re.compile(
    r"""VmemReadVec:\ (\d{1,3})x(\d{1,3})
    | _Vec(\d{1,3})x(\d{1,3})x(\d{1,3})_
    | Xdl_CShuffle<\w+(?:,\ \d+){10},\ (\d{1,3}),\ (\d{1,3}),\ \d+,\ \d+>""",
    re.VERBOSE,
)
"""The three ways in which classic CK names how many elements of A, B and perhaps C it moves at once."""
_CK_PREFETCH = re.compile(r"BlkGemmPipelineVersion: v(?!1,)\d+, BlkGemmPipelinePrefetchStages: (\d{1,3})")
_CK_PADDING = re.compile(r"(?:Device|Gemm)\w*?[<_](?:Default|([MNK]{1,3})Padding)[,_>]")
_CUTLASS_ALIGNMENT = re.compile(r"cutlass\w*?_align(\d{1,3})")
_TENSILE_MULTIPLE = re.compile(r"_A(S|F[01]?)EM(\d{1,6})")


class SizeRules(NamedTuple):
    """Each array has a row for each kernel. The first three have a column each for M, N and K."""

    stated: Ints
    """The multiples that the kernel's description asks for."""
    required: Ints
    """The multiples without which it is never picked."""
    proven: Ints
    """The multiples for which nothing is in doubt."""
    least_k: Ints
    most_elements: Floats
    """Of A, B and C; inf where there is no limit."""

    def allows(self, shape: Shape) -> Mask:
        is_small = (_elements(np.array(shape[:3])) <= self.most_elements).all(axis=1)
        return np.asarray(divides(self.required, shape) & (self.least_k <= shape.k) & is_small)


def divides(multiples: Ints, shape: Shape) -> Mask:
    return np.asarray((np.array(shape[:3]) % multiples == 0).all(axis=-1))


def learn_rules(sweep: Sweep) -> SizeRules:
    ran, failed = np.zeros((2, len(sweep.kernels), 3), np.int64)
    sizes = sweep.shapes[sweep.shape_of, :3]
    np.gcd.at(ran, sweep.kernel_of, sizes)
    np.gcd.at(failed, sweep.failures[:, 0], sweep.failures[:, 1:])
    rules = _rules(sweep.kernels, sweep.dtype, sweep.layout, ran, failed)
    np.minimum.at(rules.least_k, sweep.kernel_of, sizes[:, 2])
    results, matrices = np.nonzero(_elements(sizes) > rules.most_elements[sweep.kernel_of])
    rules.most_elements[sweep.kernel_of[results], matrices] = math.inf
    return rules


def stated_rules(kernels: Sequence[Kernel], dtype: str | None, layout: str | None) -> SizeRules:
    """The rules of kernels that have no results."""
    nothing = np.zeros((len(kernels), 3), np.int64)
    return _rules(kernels, dtype, layout, nothing, nothing)


def _rules(kernels: Sequence[Kernel], dtype: str | None, layout: str | None, ran: Ints, failed: Ints) -> SizeRules:
    """`ran` and `failed` are the greatest common divisors of the sizes on which each kernel did so, or 0."""
    tiles, stated, usual, fixed = np.zeros((4, len(kernels), 3), np.int64)
    least_k, axes = np.ones(len(kernels), np.int64), _contiguous_axes(layout)
    most_elements = np.full((len(kernels), 3), math.inf)
    element_bytes = np.array([BYTES.get(one or "", math.nan) for one in (dtype, dtype, usual_output(dtype))])
    usual_widths = np.nan_to_num(_LOAD_BYTES / element_bytes, nan=1).astype(np.int64)
    for index, kernel in enumerate(kernels):
        traits, is_ck_tile = stated_traits(kernel), parse_kernel_name(kernel.name).known
        tile, widths = [int(traits.get(f"tile_{axis}", 0)) for axis in "mnk"], _widths(kernel.name, traits)
        least_k[index] = min(_least_steps(kernel) * tile[2] + 1, _BEYOND_ANY_SIZE)
        tile[2] = min(kernel.split_k * tile[2], _BEYOND_ANY_SIZE)
        tiles[index], stated[index] = tile, _stated(kernel.name, traits, tile, widths, axes)
        fixed[index, axes] = is_ck_tile
        if is_ck_tile or _CLASSIC_CK.match(kernel.name):
            for axis, width, usual_width in zip(axes, widths, usual_widths, strict=False):
                usual[index, axis] = max(usual[index, axis], 1 if width else usual_width)
            # A type that is not known counts as the commonest, of two bytes.
            most_elements[index] = _CK_MATRIX_BYTES / np.nan_to_num(element_bytes, nan=2) - 1
    is_unknown, has_tile = stated == _UNKNOWN, tiles > 0
    tiles[~has_tile] = _LARGEST_TILE
    fails_unpadded = has_tile & (ran % tiles == 0) & (failed % tiles != 0)
    required = np.where(fixed & ~is_unknown, stated, np.gcd(stated, ran))
    required[is_unknown] = np.where(fails_unpadded, tiles, 1)[is_unknown]
    doubted = np.gcd(np.where(is_unknown, tiles, np.maximum(usual, 1)), ran)
    return SizeRules(np.maximum(stated, 1), required, np.lcm(required, doubted), least_k, most_elements)


def _elements(sizes: Ints) -> Floats:
    """The elements of A, B and C, for M, N and K in the last axis. They are floats, since they may pass 2⁶³."""
    return np.multiply(sizes[..., [0, 2, 0]], sizes[..., [2, 1, 1]], dtype=np.float64)


def _least_steps(kernel: Kernel) -> int:
    """The tiles that K must exceed: each part needs one, and in a pipelined kernel more than it prefetches."""
    prefetch = _CK_PREFETCH.search(kernel.name)
    return kernel.split_k * int(prefetch[1]) if prefetch else kernel.split_k - 1


def _widths(name: str, traits: Traits) -> list[int]:
    """How many elements of A, B and C the kernel moves at once; 0 where it does not say."""
    if alignment := _CUTLASS_ALIGNMENT.match(name):
        return [int(alignment[1])] * 3
    if named := _CK_WIDTHS.search(name):
        return [*map(int, filter(None, named.groups())), 0][:3]
    return [int(traits.get(f"vec_{matrix}", 0)) for matrix in "abc"]


def _contiguous_axes(layout: str | None) -> list[int]:
    """For each of A, B and C, the size along which it is contiguous: 0 for M, 1 for N and 2 for K."""
    return [{"r": row, "c": column}[x] for x, row, column in zip(layout or "", (2, 1, 1), (0, 2, 0), strict=False)]


def _stated(name: str, traits: Traits, tile: list[int], widths: list[int], axes: list[int]) -> list[int]:
    pads = [traits.get(f"pad_{axis}", traits.get(f"pad{axis}")) for axis in "mnk"]
    if padding := _CK_PADDING.match(name):
        pads = [axis in (padding[1] or "") for axis in "MNK"]
    elif _CUTLASS_ALIGNMENT.match(name):
        pads = [True] * 3
    elif name.startswith("Cijk_"):
        # The free sizes may have been swapped with the layout, so each gets the multiples of both.
        found = _TENSILE_MULTIPLE.findall(name)
        free, summed = (math.lcm(*(int(size) or 1 for kind, size in found if kind[0] == own)) for own in "FS")
        return [free, free, summed]
    unpadded = (size or _LARGEST_TILE for size in tile)
    multiples = [_UNKNOWN if pad is None else 1 if pad else size for pad, size in zip(pads, unpadded, strict=True)]
    for axis, width in zip(axes, widths, strict=False):
        if width > 0:
            multiples[axis] = math.lcm(multiples[axis] or 1, width)
    return multiples
