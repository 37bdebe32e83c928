"""The version of hwassets, and what it has built in. Cheap to import."""

from pathlib import Path

__version__ = "0.18.0"

_PACKAGE = Path(__file__).resolve().parents[1]
SHIPPED = _PACKAGE / "_shipped" if (_PACKAGE / "_shipped").is_dir() else _PACKAGE.parent
"""Holds sql/, dagster.yaml and workspace.yaml: inside the wheel, or the root of a checkout."""
SHIPPED_SQL = SHIPPED / "sql"


def built_in_modules(name: str) -> list[str]:
    """Lists the module of this name in each package of hwassets that has one."""
    file = f"{name.replace('.', '/')}.py"
    return sorted(f"hwassets.{package.name}.{name}" for package in _PACKAGE.iterdir() if (package / file).is_file())
