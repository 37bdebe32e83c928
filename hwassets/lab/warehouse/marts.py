"""Marts: one SQL file each. A view, or a table that each publish refreshes, so never older than its inputs.

Each is first tried on empty tables in memory. In DuckDB a statement that fails ends its transaction, and one broken
file must not stop a publish.
"""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import duckdb

from hwassets.base.errors import HwassetsError
from hwassets.base.keys import fingerprint
from hwassets.base.tables import Table
from hwassets.lab.lab import Lab
from hwassets.lab.sql_files import MEASUREMENTS, SqlFile, identifier, sql_files
from hwassets.lab.warehouse.measurements import completed_part, composed
from hwassets.lab.warehouse.schema import DUCKDB_CONFIG, comments_sql, create_table_sql


@dataclass(frozen=True)
class MartColumn:
    name: str
    type: str
    comment: str


@dataclass
class Mart:
    file: SqlFile
    depends_on: list[str] = field(default_factory=list)
    columns: list[MartColumn] = field(default_factory=list)
    error: str | None = None
    named: bool = True
    """False if it can be no asset: its name is taken or is no identifier, or it is a part of `measurements`."""
    select: str = ""
    """For a part of `measurements`: its SELECT, completed with the columns that it leaves out."""

    @property
    def name(self) -> str:
        return self.file.name

    @property
    def code_version(self) -> str:
        return fingerprint(self.file.text)

    def definition_sql(self, kind: str) -> str:
        """Returns the statement that creates it, as a VIEW or a TABLE."""
        return f"CREATE OR REPLACE {kind} {identifier(self.name)} AS\n{self.file.text}\n;"

    def published_sql(self) -> str:
        kind = "TABLE" if self.file.is_incremental else "VIEW"
        meanings = {column.name: column.comment for column in self.columns}
        return self.definition_sql(kind) + comments_sql(kind, self.name, self.file.description, meanings)


_latest: tuple[object, list[Mart]] = (None, [])


def mart_files(lab: Lab) -> list[SqlFile]:
    """Returns the SQL of the marts, and each domain's part of `measurements`."""
    return sql_files("marts", lab.catalog, lab.paths) + sql_files(MEASUREMENTS, lab.catalog)


def lab_marts(lab: Lab) -> list[Mart]:
    return compile_marts(mart_files(lab), lab.tables())


def compile_marts(files: list[SqlFile], tables: tuple[Table, ...]) -> list[Mart]:
    """Returns every mart, each after those that it reads. The last result is kept, since each run needs it twice."""
    global _latest
    given, marts = _latest
    if given != (files, tables) or not all(file.shipped for file in files):  # a lab's own may read a file
        marts = _compile(files, tables)
        _latest = (list(files), tables), marts
    return marts


def _compile(files: list[SqlFile], tables: tuple[Table, ...]) -> list[Mart]:
    comments = {table.name: {column.name: column.comment for column in table.columns} for table in tables}
    waiting: dict[str, Mart] = {}
    done: list[Mart] = []
    for file in files:
        if file.kind == MEASUREMENTS:
            done.append(Mart(file, named=False))
        elif file.name in comments or file.name in waiting:
            done.append(Mart(file, error=f"the name {file.name} is taken; rename the file", named=False))
        elif not re.fullmatch(r"[a-z_][a-z0-9_]*", file.name):
            done.append(Mart(file, error="a mart's name has only a-z, 0-9 and _; rename the file", named=False))
        else:
            waiting[file.name] = Mart(file)
    with duckdb.connect(config={**DUCKDB_CONFIG}) as scratch:
        scratch.execute("".join(map(create_table_sql, tables)))
        parts = [_compile_part(scratch, part) for part in done if part.file.kind == MEASUREMENTS]
        waiting[MEASUREMENTS].file = composed(waiting[MEASUREMENTS].file, list(filter(None, parts)))
        for mart in waiting.values():
            _parse(scratch, mart, {*comments, *waiting})
        while waiting:
            ready = [mart for mart in waiting.values() if not waiting.keys() & mart.depends_on]
            if not ready:
                return done + [Mart(mart.file, error="it depends on a cycle of marts") for mart in waiting.values()]
            for mart in ready:
                _bind(scratch, mart, comments)
                done.append(waiting.pop(mart.name))
    return done


def tables_behind(marts: list[Mart]) -> dict[str, set[str]]:
    """Returns, for each mart, the tables that it reads, through other marts too."""
    tables: dict[str, set[str]] = {}
    for mart in marts:
        if mart.named:
            tables[mart.name] = set().union(*(tables.get(name, {name}) for name in mart.depends_on))
    return tables


def relations_read(files: Iterable[SqlFile]) -> list[list[str]]:
    """Returns the names of the tables and marts that each file reads; none, if it is no SELECT."""
    with duckdb.connect(config={**DUCKDB_CONFIG}) as scratch:
        return [list(dict.fromkeys(_table_names(_syntax_tree(scratch, file.text)))) for file in files]


def _compile_part(scratch: duckdb.DuckDBPyConnection, part: Mart) -> str:
    try:
        part.select = completed_part(scratch, part.file)
    except (duckdb.Error, HwassetsError) as error:
        part.error = summary_of(error)
    return part.select


def summary_of(error: Exception) -> str:
    """Returns DuckDB's message in one line, without its picture of the query."""
    return str(error).split("\n\n")[0].replace("\n", " ")


def _syntax_tree(scratch: duckdb.DuckDBPyConnection, sql: str) -> Any:
    return json.loads(scratch.execute("SELECT json_serialize_sql(?)", [sql]).fetchall()[0][0])


def _parse(scratch: duckdb.DuckDBPyConnection, mart: Mart, known: set[str]) -> None:
    tree = _syntax_tree(scratch, mart.file.text)
    if tree["error"] and "Only SELECT" in tree["error_message"]:
        mart.error = "a mart is exactly one SELECT; a PIVOT must list its values with IN"
    elif tree["error"]:
        mart.error = f"it is not a SELECT that DuckDB can parse: {tree['error_message']}"
    elif len(tree["statements"]) != 1:
        mart.error = "a mart is exactly one SELECT"
    else:
        mart.depends_on = sorted(known.intersection(_table_names(tree)) - {mart.name})


def _table_names(node: object) -> Iterator[str]:
    if isinstance(node, dict):
        if node.get("type") == "BASE_TABLE":
            yield node["table_name"].lower()
        node = list(node.values())
    for child in node if isinstance(node, list) else ():
        yield from _table_names(child)


def _bind(scratch: duckdb.DuckDBPyConnection, mart: Mart, comments: dict[str, dict[str, str]]) -> None:
    if broken := [name for name in mart.depends_on if name not in comments]:
        mart.error = f"it reads {broken[0]}, which is broken"
    if mart.error:
        return
    try:
        scratch.execute(mart.definition_sql("VIEW"))
        described = scratch.execute(f"DESCRIBE {identifier(mart.name)}").fetchall()
    except duckdb.Error as error:
        mart.error = summary_of(error)
        return
    # A column that the header does not explain means what it meant in the mart's inputs.
    inputs = sorted(mart.depends_on, key=lambda name: len(comments[name]))
    meanings = {key: text for name in inputs for key, text in comments[name].items()} | mart.file.fields
    mart.columns = [MartColumn(name, kind, meanings.get(name, "")) for name, kind, *_ in described]
    comments[mart.name] = {column.name: column.comment for column in mart.columns}
