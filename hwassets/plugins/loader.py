"""The one loader of the built-in domains, of installed packages and of a lab's own files.

It only imports them. lab/catalog/ checks that they fit together.
"""

import importlib
import os
import sys
import traceback
from contextlib import redirect_stdout
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import ModuleType

from hwassets.base.errors import HwassetsError
from hwassets.base.hashes import cached_sha256_of
from hwassets.base.keys import fingerprint
from hwassets.plugins import Domain

ENTRY_POINT_GROUP = "hwassets.plugins"


@dataclass(frozen=True)
class Plugin:
    """The outcome of loading a plugin: its domain, or why there is none."""

    name: str
    domain: Domain | None = None
    error: str | None = None
    code_hash: str = ""


@cache
def installed_plugins() -> list[str]:
    from importlib import metadata

    return sorted({entry.value for entry in metadata.entry_points(group=ENTRY_POINT_GROUP)})


@cache
def load_domain(where: str | Path, code_hash: str = "") -> Domain:
    """Imports a file, a `module` or a `module:NAME`, and returns its domain. A new `code_hash` runs a file again."""
    module_name, _, attribute = ("", "", "") if isinstance(where, Path) else where.partition(":")
    module = _run_file(where) if isinstance(where, Path) else importlib.import_module(module_name)
    domain = getattr(module, attribute or "DOMAIN", None)
    if not isinstance(domain, Domain):
        raise HwassetsError(f"it has no `{attribute or 'DOMAIN'} = Domain(...)`")
    return domain


def load_plugin(name: str, file: Path | None, is_file: bool) -> Plugin:
    """Loads a plugin, and turns whatever goes wrong into its error. `file` holds its code, if that is known."""
    try:
        code_hash = cached_sha256_of(file) if file else ""
        with redirect_stdout(sys.stderr):  # stdout may be a query's result
            return Plugin(name, load_domain(file if file and is_file else name, code_hash), code_hash=code_hash)
    except (Exception, SystemExit) as error:
        return Plugin(name, error=cause_of(error))


def cause_of(error: BaseException) -> str:
    """Describes an error in a plugin's code, with the last line of that code that ran."""
    if isinstance(error, HwassetsError):
        return str(error)
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    ours = (str(Path(__file__).parents[1]) + os.sep, "<", importlib.__path__[0])
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if not frame.filename.startswith(ours)]
    own = [frame for frame in frames if frame.filename == frames[0].filename]  # the later ones are libraries'
    where = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
    return f"{type(error).__name__}: {error!s:.500}{where}"


def _run_file(path: Path) -> ModuleType:
    # Not through importlib, which would leave a __pycache__ in the lab, and trust it within the second of an edit.
    module = ModuleType(f"hwassets_plugin_{fingerprint(str(path))}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
    return module
