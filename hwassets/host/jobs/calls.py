"""Calls a function of hwassets as a job's step, on a host that has the same release, with copies of its files."""

import io
import pickle
import shutil
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hwassets.base.errors import HwassetsError, Unavailable
from hwassets.base.release import __version__
from hwassets.host.jobs import OUT, Finished, Job, Step

_NO_LIMIT_S = 30 * 86_400
_ANSWER = "answer.pickle"
_HOME, _WORK = "home", "work"
_PLAIN_TYPES = ("datetime.datetime", "builtins.bool", "builtins.int", "builtins.float", "builtins.str", "builtins.list")


@dataclass(frozen=True)
class Files:
    """Says what each path among a call's arguments becomes on the other host."""

    home: Path
    """It stands for the job's home."""
    work: Path
    """The function may write there, and those files come back."""
    store: Path
    """What lies in one of its folders is copied whole, as a model with its weights. Any other path is copied alone."""


def call_step(job: Job, python: str, function: Callable[..., Any], arguments: Sequence[Any], files: Files) -> Step:
    """Copies the call and its files to the job's host, and returns the step that makes the call."""
    place = job.place("call")
    with tempfile.TemporaryDirectory(dir=files.work.parent) as scratch:
        (packed := Path(scratch, "call")).mkdir()
        with (packed / "call.pickle").open("wb") as file:
            _Packer(file, files, packed).dump((function, tuple(arguments)))
        job.put(packed, place)
    return Step([python, "-P", "-m", __name__, __version__, place, OUT], _NO_LIMIT_S)


def answer_of(step: Finished, python: str, work: Path) -> Any:
    """Returns what the function did, or raises its error."""
    if step.failure:
        said = step.output(500)
        if "No module named" in said or step.failure.endswith(" 127"):
            raise HwassetsError(f"its host needs hwassets {__version__} in {python}, the device's `python`: {said}")
        raise HwassetsError(f"{step.failure}: {said}")
    with (step.out / _ANSWER).open("rb") as file:
        kind, value = _PlainData(file).load()
    if kind != "value":
        raise (Unavailable if kind == "unavailable" else HwassetsError)(value)
    if (step.out / _WORK).is_dir():
        shutil.copytree(step.out / _WORK, work, dirs_exist_ok=True)
    return value


class _Packer(pickle.Pickler):
    def __init__(self, file: io.BufferedWriter, files: Files, packed: Path) -> None:
        super().__init__(file)
        self._files, self._packed = files, packed
        self._copies: dict[Path, str] = {}

    def persistent_id(self, value: Any) -> tuple[bool, str] | None:
        """Returns whether the value is text, and what it stands for."""
        files, is_text = self._files, isinstance(value, str)
        if not isinstance(value, Path) and not (is_text and value.startswith(f"{files.store}/")):
            return None
        path = whole = Path(value)
        if path in (files.home, files.work):
            return is_text, _HOME if path == files.home else _WORK
        if path.is_relative_to(files.store) and not path.is_relative_to(files.work):
            whole = files.store.joinpath(*path.relative_to(files.store).parts[:2])
        if whole not in self._copies:
            self._copies[whole] = f"{len(self._copies)}/{whole.name}"
            (copy := self._packed / self._copies[whole]).parent.mkdir()
            (shutil.copytree if whole.is_dir() else shutil.copyfile)(whole, copy)
        return is_text, str(self._copies[whole] / path.relative_to(whole))


class _Unpacker(pickle.Unpickler):
    def __init__(self, file: io.BufferedReader, packed: Path, work: Path) -> None:
        super().__init__(file)
        self._packed, self._named = packed, {_HOME: Path.cwd(), _WORK: work}

    def persistent_load(self, meaning: Any) -> Path | str:
        is_text, name = meaning
        path = self._named.get(name, self._packed / name)
        return str(path) if is_text else path


class _WithoutNumpy(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if type(value).__module__ == "numpy" and not isinstance(value, type):
            return type(plain := value.tolist()), (plain,)
        return NotImplemented


class _PlainData(pickle.Unpickler):
    """Another host's answer cannot run code on this one."""

    def find_class(self, module: str, name: str) -> Any:
        if f"{module}.{name}" not in _PLAIN_TYPES:
            raise HwassetsError(f"its host's answer holds a {module}.{name}, which is no plain data")
        return super().find_class(module, name)


def _answer(release: str, packed: Path, out: Path) -> tuple[str, Any]:
    if release != __version__:
        return "error", f"its host has hwassets {__version__}, and needs {release}"
    (out / _WORK).mkdir()
    with (packed / "call.pickle").open("rb") as file:
        function, arguments = _Unpacker(file, packed, out / _WORK).load()
    try:
        return "value", function(*arguments)
    except HwassetsError as error:
        return "unavailable" if isinstance(error, Unavailable) else "error", str(error)


if __name__ == "__main__":
    with Path(sys.argv[3], _ANSWER).open("wb") as answer:
        _WithoutNumpy(answer).dump(_answer(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3])))
