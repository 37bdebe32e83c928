"""Keeps the import paths of earlier releases working. Nothing in hwassets uses them. Cheap to import."""

import importlib
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType

_ROOMS = {
    "storage": "entries manifest state store stored_rows upkeep",
    "intake": "assertions corrections feeds growth inbox ingest reading rotation targets",
    "building": "outdated",
    "warehouse": "devices exports loads marts master publish schema shared_tables snapshots",
    "querying": "checks comparison health lineage queries",
}
_MOVED = {f"lab.{name}": f"lab.{room}.{name}" for room, names in _ROOMS.items() for name in names.split()} | {
    "base.hardware": "cktile.hardware",
    "defs.graph": "released.graph",
    "defs.resources": "defs.reporter",
    **dict.fromkeys(("domains", "defs.partitions", "defs.steps", "lab.builds"), "released.assets"),
}
_ELSEWHERE = {
    "lab.entries": {"Cell": "hwassets.lab.storage.entries:Partition"},
    "lab.queries": {"named_queries": "hwassets.lab.querying.named_queries:named_queries"},
}


class _OldPaths:
    """Python asks it only for a module that no file provides."""

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        is_old = name.startswith("hwassets.") and name.removeprefix("hwassets.") in _MOVED
        return ModuleSpec(name, self) if is_old else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        import pkgutil

        old = module.__name__.removeprefix("hwassets.")
        names = vars(importlib.import_module(f"hwassets.{_MOVED[old]}"))
        vars(module).update({name: value for name, value in names.items() if not name.startswith("_")})
        vars(module).update({name: pkgutil.resolve_name(new) for name, new in _ELSEWHERE.get(old, {}).items()})


def keep_importable() -> None:
    sys.meta_path.append(_OldPaths())
