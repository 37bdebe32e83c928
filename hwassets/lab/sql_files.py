"""The SQL files that ship with hwassets and those in a lab's sql/ folder. Cheap to import.

A file starts with comment lines: a description, then `-- key: value` lines. In a mart those give the columns' meanings.
"""

import re
from pathlib import Path
from typing import NamedTuple

from hwassets.base.keys import fingerprint
from hwassets.base.release import __version__
from hwassets.base.text import decode
from hwassets.lab.paths import SHIPPED, LabPaths

_FIELD = re.compile(r"([a-z_][a-z0-9_]*): +(.+)")


class SqlFile(NamedTuple):
    name: str
    path: Path
    text: str
    description: str
    fields: dict[str, str]
    shipped: bool

    @property
    def is_kept(self) -> bool:
        """A mart that is a table; see kept_marts.py."""
        return self.shipped and "refresh" in self.fields


def sql_files(folder: str, paths: LabPaths | None = None) -> list[SqlFile]:
    """The shipped files of sql/<folder>, then the lab's."""
    roots = [SHIPPED / "sql", *([paths.sql] if paths and paths.sql != SHIPPED / "sql" else [])]
    found = [(path, root is roots[0]) for root in roots for path in sorted((root / folder).glob("[!.]*.sql"))]
    return [_read(path, shipped) for path, shipped in found if path.is_file()]


def shipped_sql(name: str) -> str:
    """The text of sql/<name>.sql."""
    return _read(SHIPPED / "sql" / f"{name}.sql", shipped=True).text


def release_mark() -> str:
    """Tells the warehouses of two releases apart, and of two checkouts whose marts differ."""
    return fingerprint(__version__, [file.text for file in sql_files("marts")])


def _read(path: Path, shipped: bool) -> SqlFile:
    text = decode(path.read_bytes(), errors="replace").replace("\r\n", "\n")
    prose: list[str] = []
    fields: dict[str, str] = {}
    for line in text.lstrip().splitlines():
        if not line.startswith("--"):
            break
        comment = line[2:].strip()
        if field := _FIELD.fullmatch(comment):
            fields[field[1]] = field[2]
        elif fields and line.startswith("--  "):
            fields[next(reversed(fields))] += f" {comment}"
        elif comment:
            prose.append(comment)
    return SqlFile(path.stem, path, text, " ".join(prose), fields, shipped)


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: str) -> str:
    """For the statements that take no parameters."""
    return "'" + text.replace("'", "''") + "'"
