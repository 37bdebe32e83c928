"""What the renames of devices and subjects add up to: today's name for any former one."""

import re

from msgspec.structs import replace

from hwassets.lab.storage.entries import Acceptance, Rename

_PARAMETERS = re.compile(r" (?:\w[^\s=]*=|\d+(?:x\d+)+\b)")
"""How a subject goes on after its name: `fft size=64`, or `tile_128 64x64x512`. `gzip -9` is a name of its own."""


class Renames:
    def __init__(self, stored: list[Rename]) -> None:
        self.stored = stored
        """All that the manifest has, with those that undo one. `add` appends to the caller's list."""
        self.standing: list[Rename] = []
        """Those that were not undone, oldest first. A name goes through each in turn."""
        for rename in stored:
            self._take_effect(rename)

    def add(self, rename: Rename) -> None:
        self.stored.append(rename)
        self._take_effect(rename)

    def _take_effect(self, rename: Rename) -> None:
        if rename.undoes:
            self.standing = [one for one in self.standing if (one.kind, one.old) != (rename.kind, rename.old)]
        else:
            self.standing.append(rename)

    def of_kind(self, kind: str) -> list[Rename]:
        return [rename for rename in self.standing if rename.kind == kind]

    def today(self, kind: str, name: str) -> str:
        for rename in self.standing:
            if rename.kind == kind:
                name = name_after(rename, name)
        return name

    def device(self, name: str | None) -> str | None:
        return name and self.today("device", name)

    def would_reuse(self, rename: Rename, name: str) -> bool:
        """Whether the rename would give `name` a former name of something else, which would then mean two things."""
        new = name_after(rename, name)
        return name_after(rename, self.today(rename.kind, new)) != new

    def applied_to(self, acceptance: Acceptance) -> Acceptance:
        if not self.standing:
            return acceptance
        series = [
            replace(one, subject=self.today("subject", one.subject), device=self.device(one.device))
            for one in acceptance.series
        ]
        return replace(acceptance, device=self.today("device", acceptance.device), series=series)


def name_after(rename: Rename, name: str) -> str:
    """Returns what one rename makes of a name."""
    if name == rename.old or (is_with_parameters(name, rename.old) and carries_parameters(rename)):
        return rename.new + name.removeprefix(rename.old)
    return name


def carries_parameters(rename: Rename) -> bool:
    """`fft` to `dft` renames `fft size=64` too. `fft` to `fft size=32` gives one subject a parameter, and no other."""
    return rename.kind == "subject" and not is_with_parameters(rename.new, rename.old)


def without_parameters(subject: str) -> str:
    return _PARAMETERS.split(subject, maxsplit=1)[0]


def is_with_parameters(subject: str, name: str) -> bool:
    return subject.startswith(name) and _PARAMETERS.match(subject, len(name)) is not None
