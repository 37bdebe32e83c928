"""Which kernels the model is asked about for a shape: a user's list, or those that the picker knows."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain

import numpy as np

from hwassets.gemm.picker.kernels import Kernel, encode, stated
from hwassets.gemm.picker.shapes import Ints, Mask, Shape, distances
from hwassets.gemm.picker.size_rules import SizeRules, divides, stated_rules
from hwassets.gemm.picker.trained import Picker

_NEIGHBOURS = 8


def doubts(picker: Picker, shape: Shape) -> Ints:
    """Grades each kernel from 0 to 3. A higher grade is picked only when the lower ones are used up.

    A kernel may need sizes that the shape lacks, and the model knows it only on shapes like those that it ran.
    """
    return 2 * ~divides(picker.rules.proven, shape) + ~_measured_nearby(picker, shape)


def _measured_nearby(picker: Picker, shape: Shape) -> Mask:
    """Whether each kernel was measured on one of the nearest shapes that it can run."""
    order, required = np.argsort(distances(picker.shapes, shape), kind="stable"), picker.rules.required
    found, left = np.zeros(len(required), bool), divides(required, shape)
    while left.any():
        multiples = required[left.argmax()]
        alike = (required == multiples).all(axis=1)
        for index in order[(picker.shapes[order, :3] % multiples == 0).all(axis=1)][:_NEIGHBOURS]:
            kernels = picker.kernel_of[picker.starts[index] : picker.starts[index + 1]]
            found[kernels[alike[kernels]]] = True
        left &= ~alike
    return found


def with_kernels(
    picker: Picker, kernels: Iterable[Kernel], tried: Iterable[Kernel]
) -> tuple[Picker, dict[Kernel, list[int]]]:
    """Adds the kernels that the picker lacks, and says which of its kernels each one means.

    `tried` are kernels with a result, which the picker lacks if they came later or have only failed.
    """
    known, named = list(picker.kernels), defaultdict[str, list[Kernel]](list)
    for kernel in dict.fromkeys([*known, *tried]):
        named[kernel.name].append(kernel)
    meant = {kernel: _meant(kernel, named[kernel.name]) for kernel in dict.fromkeys(kernels)}
    index = {kernel: number for number, kernel in enumerate(dict.fromkeys(chain(known, *meant.values())))}
    new = list(index)[len(known) :]
    rules = zip(picker.rules, stated_rules(new, picker.dtype, picker.layout), strict=True)
    grown = replace(
        picker,
        kernels=known + new,
        features=picker.features._replace(traits=np.vstack([picker.features.traits, encode(new, picker.trait_names)])),
        rules=SizeRules._make(map(np.concatenate, rules)),
    )
    return grown, {kernel: [index[one] for one in own] for kernel, own in meant.items()}


def _meant(kernel: Kernel, namesakes: list[Kernel]) -> list[Kernel]:
    """A candidate may leave out what is known of it, so it means each namesake that it does not contradict."""
    if same := [other for other in namesakes if other == kernel._replace(split_k=kernel.split_k or other.split_k)]:
        return same
    own = stated(kernel)
    fitting = [other for other in namesakes if all(own.get(name, x) == x for name, x in stated(other).items())]
    return fitting or [kernel._replace(split_k=kernel.split_k or 1)]
