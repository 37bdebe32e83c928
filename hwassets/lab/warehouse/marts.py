"""Marts: one SQL file each. A view, or a table that each publish refreshes, so never older than its inputs.

Each is first tried on empty tables in memory. In DuckDB a statement that fails ends its transaction, and one broken
file must not stop a publish.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import duckdb
import msgspec

from hwassets.base.errors import HwassetsError
from hwassets.base.files import write_whole
from hwassets.base.keys import fingerprint
from hwassets.base.release import __version__
from hwassets.base.sql_text import identifier
from hwassets.base.tables import Table
from hwassets.lab.catalog.loading import built_in_catalog
from hwassets.lab.folder.snapshots import connect
from hwassets.lab.folder.sql_files import MEASUREMENTS, SqlFile, sql_files
from hwassets.lab.lab import Lab
from hwassets.lab.warehouse.hooks import hooks_of
from hwassets.lab.warehouse.measurements import completed_part, composed
from hwassets.lab.warehouse.schema import comments_sql, create_table_sql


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

    @property
    def is_of_a_hook(self) -> bool:
        """Whether it is a table that a publish hook fills."""
        return self.file.refreshed_from in _hook_relations()

    @property
    def query(self) -> str:
        """Its SELECT over the warehouse's own tables and marts."""
        if self.is_of_a_hook:
            relation = self.file.refreshed_from
            return f"WITH {relation} AS ({_hook_relations()[relation]}) FROM (\n{self.file.text}\n)"
        return self.file.text

    def view_sql(self) -> str:
        return f"CREATE OR REPLACE VIEW {identifier(self.name)} AS\n{self.query}\n;"

    def empty_table_sql(self) -> str:
        columns = ", ".join(f"{identifier(column.name)} {column.type}" for column in self.columns)
        return f"CREATE OR REPLACE TABLE {identifier(self.name)} ({columns});"

    def published_sql(self) -> str:
        """Returns the statements that create it. One of a hook's starts empty."""
        source, meanings = self.file.refreshed_from, {column.name: column.comment for column in self.columns}
        definition = self.empty_table_sql() if source else self.view_sql()
        if source and not self.is_of_a_hook:
            definition += f"INSERT INTO {identifier(self.name)}\n{self.query}\n;"
        return definition + comments_sql("TABLE" if source else "VIEW", self.name, self.file.description, meanings)


class _Findings(NamedTuple):
    """What compiling finds about a mart: its file's name and domain, then the other fields of Mart."""

    name: str
    domain: str | None
    depends_on: list[str]
    columns: list[MartColumn]
    error: str | None
    named: bool
    select: str


_findings: dict[str, list[_Findings]] = {}


@cache
def _hook_relations() -> dict[str, str]:
    return {name: select for hook in hooks_of(built_in_catalog()) for name, select in hook.relations().items()}


def mart_files(lab: Lab) -> list[SqlFile]:
    """Returns the SQL of the marts, and each domain's part of `measurements`."""
    return sql_files("marts", lab.catalog, lab.paths) + sql_files(MEASUREMENTS, lab.catalog)


def lab_marts(lab: Lab) -> list[Mart]:
    return compile_marts(mart_files(lab), lab.tables(), lab)


def compile_marts(files: list[SqlFile], tables: tuple[Table, ...], lab: Lab | None = None) -> list[Mart]:
    """Returns every mart, each after those that it reads. What is found about the built-in ones is kept in the lab."""
    shipped = [file for file in files if file.shipped]
    key = fingerprint(
        [file.text for file in shipped], [table.version for table in tables], _hook_relations(), __version__
    )
    path = lab.paths.cache / "marts.json" if lab else None
    stored_key, findings = _stored_findings(path)
    if stored_key != key:
        findings = _findings.get(key) or [
            _Findings(mart.name, mart.file.domain, mart.depends_on, mart.columns, mart.error, mart.named, mart.select)
            for mart in _compile(shipped, tables, [])
        ]
        _findings[key] = findings
        if path and path.parent.is_dir():
            with suppress(OSError):  # the lab may be read-only
                write_whole(path, msgspec.json.encode((key, findings)))
    by_name = {(file.name, file.domain): file for file in shipped}
    built_in = [Mart(by_name[one.name, one.domain], *one[2:]) for one in findings]
    marts = built_in if shipped == files else _compile([f for f in files if not f.shipped], tables, built_in)
    whole = next(mart for mart in marts if mart.named and mart.name == MEASUREMENTS)
    whole.file = composed(by_name[MEASUREMENTS, None], [mart.select for mart in marts if mart.select])
    for part in marts:
        if part.select and not part.file.shipped:
            whole.depends_on = sorted({*whole.depends_on, *part.depends_on})
    return marts


def _stored_findings(path: Path | None) -> tuple[str, list[_Findings]]:
    try:
        return msgspec.json.decode(path.read_bytes() if path else b"", type=tuple[str, list[_Findings]])
    except (OSError, ValueError):
        return "", []


def _compile(files: list[SqlFile], tables: tuple[Table, ...], done: list[Mart]) -> list[Mart]:
    """Compiles these files, which may read the marts in `done`."""
    bound = [mart for mart in done if mart.named and not mart.error]
    relations: list[Table | Mart] = [*tables, *bound]
    comments = {one.name: {column.name: column.comment for column in one.columns} for one in relations}
    waiting: dict[str, Mart] = {}
    done, parts = list(done), [Mart(file, named=False) for file in files if file.kind == MEASUREMENTS]
    for file in (file for file in files if file.kind != MEASUREMENTS):
        if file.name in comments or file.name in waiting:
            done.append(Mart(file, error=f"the name {file.name} is taken; rename the file", named=False))
        elif not re.fullmatch(r"[a-z_][a-z0-9_]*", file.name):
            done.append(Mart(file, error="a mart's name has only a-z, 0-9 and _; rename the file", named=False))
        else:
            waiting[file.name] = Mart(file)
    with connect() as scratch:
        scratch.execute("".join(map(create_table_sql, tables)))
        selects = [
            select for part in parts if (select := _compile_part(scratch, part, {table.name for table in tables}))
        ]
        done += parts
        scratch.execute("".join(mart.empty_table_sql() for mart in bound))
        if MEASUREMENTS in waiting:
            waiting[MEASUREMENTS].file = composed(waiting[MEASUREMENTS].file, selects)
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


@cache
def relations_read(*queries: str) -> tuple[str, ...]:
    """Returns the names of the tables and marts that the queries read, in order. One that is no SELECT reads none."""
    with connect() as scratch:
        return tuple(name for query in queries for name in _table_names(_syntax_tree(scratch, query)))


def _compile_part(scratch: duckdb.DuckDBPyConnection, part: Mart, known: set[str]) -> str:
    try:
        part.select = completed_part(scratch, part.file)
        part.depends_on = sorted(known.intersection(_table_names(_syntax_tree(scratch, part.select))))
    except (duckdb.Error, HwassetsError) as error:
        part.error = summary_of(error)
    return part.select


def summary_of(error: Exception) -> str:
    """Returns DuckDB's message in one line, without its picture of the query."""
    return str(error).split("\n\n")[0].replace("\n", " ")


def _syntax_tree(scratch: duckdb.DuckDBPyConnection, sql: str) -> Any:
    return json.loads(scratch.execute("SELECT json_serialize_sql(?)", [sql]).fetchall()[0][0])


def _parse(scratch: duckdb.DuckDBPyConnection, mart: Mart, known: set[str]) -> None:
    tree = _syntax_tree(scratch, mart.query)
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
        scratch.execute(mart.view_sql())
        described = scratch.execute(f"DESCRIBE {identifier(mart.name)}").fetchall()
    except duckdb.Error as error:
        mart.error = summary_of(error)
        return
    # A column that the header does not explain means what it meant in the mart's inputs.
    inputs = sorted(mart.depends_on, key=lambda name: len(comments[name]))
    meanings = {key: text for name in inputs for key, text in comments[name].items()} | mart.file.fields
    mart.columns = [MartColumn(name, kind, meanings.get(name, "")) for name, kind, *_ in described]
    comments[mart.name] = {column.name: column.comment for column in mart.columns}
