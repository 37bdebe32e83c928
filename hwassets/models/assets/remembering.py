"""Each partition asks for all of the lab's models, and a training run may have hundreds of checkpoints."""

from collections.abc import Callable
from functools import lru_cache, wraps
from typing import TypeVar

from hwassets.lab.lab import Lab
from hwassets.models.settings import ModelsSettings

T = TypeVar("T")


def until_the_lab_changes(function: Callable[[Lab], T]) -> Callable[[Lab], T]:
    """Keeps the function's answer until the next transaction or change of [models]. Do not change that answer."""

    @lru_cache(maxsize=1)
    def answer(lab: Lab, _n_transactions: int, _settings: str) -> T:
        return function(lab)

    @wraps(function)
    def remembered(lab: Lab) -> T:
        return answer(lab, lab.state().head, repr(lab.settings().section(ModelsSettings)))

    return remembered
