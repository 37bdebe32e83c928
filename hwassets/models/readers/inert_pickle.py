"""Reads a pickle without running it: nothing is imported, and each class or function that it names is a stand-in."""

import pickle
from collections import OrderedDict
from collections.abc import Callable
from typing import IO, Any, ClassVar

from hwassets.base.errors import Refusal

# They could not run here either. But a file that asks for them is no checkpoint, and its owner should know.
_COMMANDS = {"os", "posix", "nt", "subprocess", "sys", "socket", "shutil", "runpy", "importlib", "pty", "webbrowser"}
_EVALUATORS = {"eval", "exec", "compile", "open", "__import__"}


class Inert:
    """Keeps what the pickle would have given the real object."""

    qualified_name: ClassVar[str] = ""
    arguments: tuple[Any, ...]
    state: Any
    items: dict[Any, Any]
    """What it holds, if it is a kind of dict or list. A list's items are keyed by their places."""

    def __new__(cls, *arguments: Any, **_: Any) -> "Inert":
        self = super().__new__(cls)
        self.arguments, self.state, self.items = arguments, None, {}
        return self

    def __call__(self, *arguments: Any) -> "Inert":
        return Inert(*arguments)

    def __setstate__(self, state: Any) -> None:
        self.state = state

    def __setitem__(self, key: Any, value: Any) -> None:
        self.items[key] = value

    def append(self, value: Any) -> None:
        self.items[len(self.items)] = value

    add = append


class _Unpickler(pickle._Unpickler):  # the C one allocates whatever size a file claims for its memo
    def find_class(self, module: str, name: str) -> Any:
        if module.partition(".")[0] in _COMMANDS or (module in ("builtins", "__builtin__") and name in _EVALUATORS):
            raise Refusal(f"its pickle would run {module}.{name} if it were loaded; nothing was run")
        if (module, name) == ("collections", "OrderedDict"):
            return lambda *items: OrderedDict(*items)
        return type("Inert", (Inert,), {"qualified_name": f"{module}.{name}"})


def load_inert(file: IO[bytes], persistent_load: Callable[[Any], Any] | None = None) -> Any:
    unpickler: Any = _Unpickler(file, encoding="latin1")
    if persistent_load:
        unpickler.persistent_load = persistent_load
    try:
        return unpickler.load()
    except Refusal:
        raise
    except Exception as error:  # a damaged pickle raises nearly anything
        raise Refusal(f"its pickle is cut or damaged ({error!r:.100})") from error
