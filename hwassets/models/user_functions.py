"""A function that hwassets.toml names, such as a factory or a metric."""

import importlib
import importlib.util
import shutil
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from hwassets.base.errors import HwassetsError
from hwassets.base.paths import expand


@dataclass(frozen=True)
class UserFunction:
    name: str
    """`path/to/file.py:function` or `package.module:function`."""
    folder: Path = Path()
    """Where a relative path starts."""

    @property
    def file(self) -> Path | None:
        where = self.name.rpartition(":")[0]
        if where.endswith(".py"):
            return self.folder / expand(where)
        try:
            spec = importlib.util.find_spec(where)
        except (ImportError, ValueError):
            return None
        return Path(spec.origin) if spec and spec.origin else None

    def copied_to(self, folder: Path, depends_on: Sequence[str] = ()) -> "UserFunction":
        """Returns it in another folder, with those of its files that lie in its own."""
        folder.mkdir()
        for path in filter(None, (self.file, *(self.folder / expand(name) for name in depends_on))):
            if path.exists() and path.is_relative_to(self.folder) and ".." not in path.parts:
                (copy := folder / path.relative_to(self.folder)).parent.mkdir(parents=True, exist_ok=True)
                if path.is_dir():
                    shutil.copytree(path, copy, dirs_exist_ok=True)
                else:
                    shutil.copyfile(path, copy)
        return replace(self, folder=folder)

    def load(self) -> Callable[..., Any]:
        """Runs the user's code, so call it in a child process."""
        where, _, function = self.name.rpartition(":")
        if self.file is None or not self.file.is_file():
            raise HwassetsError(f"{self.name} names a file or module that does not exist")
        if where.endswith(".py"):
            sys.path.insert(0, str(self.file.parent))
            spec = importlib.util.spec_from_file_location("hwassets_factory", self.file)
            assert spec
            assert spec.loader
            module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(module)
        else:
            module = importlib.import_module(where)
        found: Callable[..., Any] = getattr(module, function)
        return found
