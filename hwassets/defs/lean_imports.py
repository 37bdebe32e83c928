"""Keeps Dagster from loading what an ingest on SQLite never uses. This must run before Dagster is imported.

It relies on the layout of Dagster's and Alembic's modules, so test_internals.py runs an ingest with it.
"""

import sys
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType


def skip_unused_modules() -> None:
    for dialect in ("mssql", "mysql", "oracle", "postgresql"):
        sys.modules.setdefault(f"alembic.ddl.{dialect}", ModuleType(dialect))
    from sqlalchemy.dialects import registry

    for dialect in ("mysql", "postgresql"):  # Dagster's indexes have options for these, which would load them
        registry.register(dialect, "sqlalchemy.engine.default", "DefaultDialect")
    sys.modules.setdefault("mako.ext.pygmentplugin", None)  # type: ignore[arg-type]  # mako takes it as optional
    # The storage needs one small module of this package, whose __init__ loads all of Dagster's daemons.
    if (dagster := find_spec("dagster")) and dagster.origin:
        start = Path(dagster.origin).with_name("_daemon") / "__init__.py"
        if package := spec_from_file_location("dagster._daemon", start):
            sys.modules.setdefault(package.name, module_from_spec(package))
