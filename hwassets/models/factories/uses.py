"""What a factory turns out to use when it runs: the user's modules and files, the hub's revisions, and libraries."""

import ast
import os
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

from hwassets.base.hashes import content_version
from hwassets.models.readers.hugging_face import cache_place

_WEIGHTS_OR_SETTINGS = (".pt", ".pth", ".ckpt", ".bin", ".npy", ".npz", ".json", ".toml", ".yaml", ".yml")
_OUR_PACKAGE = Path(__file__).parents[2]


@dataclass(frozen=True)
class Uses:
    files: dict[Path, str]
    """Each with its hash."""
    revisions: dict[str, str]
    """By the hub's repository."""
    libraries: list[str]


class Watch:
    """Sees what this process imports and opens from now on."""

    def __init__(self) -> None:
        self._modules_before, self._opened = set(sys.modules), set[Path]()
        sys.addaudithook(self._hear)

    def _hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and not isinstance(arguments[0], int) and arguments[2] & os.O_ACCMODE == os.O_RDONLY:
            name = os.fsdecode(arguments[0])
            if name.endswith(_WEIGHTS_OR_SETTINGS):
                self._opened.add(Path(os.path.normpath(Path(name).absolute())))

    def uses(self, factory_file: Path | None) -> Uses:
        new = [module for name, module in list(sys.modules.items()) if name not in self._modules_before]
        # Some modules make up any attribute that they are asked for.
        named = (getattr(module, "__dict__", {}).get("__file__") for module in new)
        modules = {Path(os.path.normpath(name)) for name in named if isinstance(name, str) and Path(name).is_absolute()}
        modules = set(filter(_is_the_users, modules))
        places = {path: cache_place(path) for path in list(self._opened)}
        files = modules | set(filter(_is_the_users, places))
        # The cache's main branch, which moves when any program downloads a later revision.
        files |= {path.parents[len(place.file.parts) + 1] / "refs/main" for path, place in places.items() if place}
        return Uses(
            {path: content_version(path) for path in sorted(files - {factory_file}) if path.is_file()},
            {place.repository: place.revision for place in places.values() if place},
            _libraries(filter(None, (factory_file, *modules))),
        )


def _is_the_users(path: Path) -> bool:
    is_installed = not {"site-packages", "dist-packages"}.isdisjoint(path.parts)
    is_pythons = path.is_relative_to(Path(os.__file__).parent)
    is_the_hubs = any(part.startswith("models--") for part in path.parts)
    return not (is_installed or is_pythons or is_the_hubs or path.is_relative_to(_OUR_PACKAGE))


def _libraries(files: Iterable[Path]) -> list[str]:
    """Returns the installed packages that these files import themselves."""
    names = {
        name.partition(".")[0] for file in files if file.suffix == ".py" and file.is_file() for name in _imports(file)
    }
    names = (names & sys.modules.keys()) - sys.stdlib_module_names - {"hwassets", "torch"}
    packages = metadata.packages_distributions() if names else {}  # which takes a second
    return sorted({package for name in names for package in packages.get(name, ())})


def _imports(file: Path) -> Iterator[str]:
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module
