"""Finds and reads the SQL of hwassets, of its plugins, and of a lab's sql/ folder. Cheap to import.

A file starts with comment lines: a description, then `-- key: value` lines. docs/sql.md says what the keys mean.
"""

import re
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from hwassets.base.hashes import sha256
from hwassets.base.release import SHIPPED_SQL, __version__
from hwassets.base.text import decode
from hwassets.lab.folder.paths import LabPaths

if TYPE_CHECKING:
    from hwassets.plugins import Domain
    from hwassets.plugins.catalog import Catalog

KINDS = ("marts", "checks", "queries")
MEASUREMENTS = "measurements"
"""The fourth kind of SQL: a domain's part of the mart of this name."""
VALUES = "_values"
"""A query's header line `NAME_values` is a query for the values that its parameter NAME can have."""

_NOT_PUBLISHED = ("assets", "checks", "queries")
_FIELD = re.compile(r"([a-z_][a-z0-9_]*): +(.+)")


class SqlFile(NamedTuple):
    name: str
    path: Path | str
    """Where it is, for messages."""
    text: str
    description: str
    fields: dict[str, str]
    shipped: bool
    kind: str
    domain: str | None = None

    @property
    def parameters(self) -> list[str]:
        """Those that a query's header describes."""
        return [name for name in self.fields if not (name.endswith(VALUES) and name[: -len(VALUES)] in self.fields)]

    @property
    def refreshed_from(self) -> str:
        """For a mart that is stored as a table, the input that it follows; see lab/warehouse/stored_marts.py."""
        return self.fields.get("refresh", "").partition(" by ")[0] if self.shipped else ""


def sql_files(kind: str, catalog: "Catalog", paths: LabPaths | None = None) -> list[SqlFile]:
    """The files of one kind: those that all domains share, then each domain's, then the lab's."""
    shared = _in_folder(SHIPPED_SQL / "lab", kind)
    of_domains = [file for domain in catalog.domains for file in domain_sql(domain, kind)]
    return shared + of_domains + (lab_sql(paths, kind) if paths and kind != MEASUREMENTS else [])


def domain_sql(domain: "Domain", kind: str) -> list[SqlFile]:
    if isinstance(domain.sql, Path):
        return [file._replace(domain=domain.name) for file in _in_folder(domain.sql, kind)]
    return [
        _parse(key.rpartition("/")[2], f"{key} of the domain {domain.name}", text, kind)._replace(domain=domain.name)
        for key, text in sorted(domain.sql.items())
        if key.partition("/")[0] == kind
    ]


def lab_sql(paths: LabPaths, kind: str) -> list[SqlFile]:
    return _in_folder(paths.sql, kind)


def shipped_queries(name: str | None = None) -> list[SqlFile]:
    """Finds the built-in queries, or the one of this name, without loading the domains."""
    paths = (path for path in SHIPPED_SQL.glob("*/queries/*.sql") if name in (None, path.stem))
    return [_read(path, "queries")._replace(shipped=True) for path in paths]


def shipped_sql(name: str) -> str:
    """The text of sql/<name>.sql."""
    return _read(SHIPPED_SQL / f"{name}.sql", "").text


def release_mark() -> str:
    """Tells the warehouses of two releases apart, and of two checkouts whose marts differ."""
    published = [path for path in SHIPPED_SQL.rglob("*.sql") if path.parent.name not in _NOT_PUBLISHED]
    return sha256(__version__.encode(), *(path.read_bytes() for path in sorted(published)))


def _in_folder(folder: Path, kind: str) -> list[SqlFile]:
    paths = [folder / f"{kind}.sql"] if kind == MEASUREMENTS else sorted((folder / kind).glob("[!.]*.sql"))
    return [_read(path, kind)._replace(shipped=folder.parent == SHIPPED_SQL) for path in paths if path.is_file()]


def _read(path: Path, kind: str) -> SqlFile:
    return _parse(path.stem, path, decode(path.read_bytes(), errors="replace"), kind)


def _parse(name: str, path: Path | str, text: str, kind: str) -> SqlFile:
    text = text.replace("\r\n", "\n")
    prose: list[str] = []
    fields: dict[str, str] = {}
    for line in map(str.lstrip, text.lstrip().splitlines()):
        if not line.startswith("--"):
            break
        comment = line[2:].strip()
        if field := _FIELD.fullmatch(comment):
            fields[field[1]] = field[2]
        elif fields and line.startswith("--  "):
            fields[next(reversed(fields))] += f" {comment}"
        elif comment:
            prose.append(comment)
    return SqlFile(name, path, text, " ".join(prose), fields, False, kind)
