"""Prints docs/schema.md from the table declarations and the marts' headers."""

from hwassets.domains import CATALOG
from hwassets.lab.marts import compile_marts
from hwassets.lab.schema import all_tables
from hwassets.lab.sql_files import sql_files


def section(name, description, columns):
    rows = "".join(f"| `{column}` | {kind} | {comment} |\n" for column, kind, comment in columns)
    return f"\n### {name}\n\n{description}\n\n| Column | Type | Meaning [unit] |\n|---|---|---|\n{rows}"


def schema_page():
    tables = all_tables(CATALOG)
    known = {table.name: [(c.name, c.type.value, c.comment) for c in table.columns] for table in tables}
    page = "# Schema\n\n`make docs` writes this page from the declarations that also give DuckDB its comments.\n"
    page += "\n## Tables\n" + "".join(section(table.name, table.description, known[table.name]) for table in tables)
    page += "\n## Marts\n"
    for mart in compile_marts(sql_files("marts"), tables):
        columns = [(c.name, c.type, c.comment) for c in mart.columns]
        if twin := next((name for name, others in known.items() if others == columns), None):
            page += f"\n### {mart.name}\n\n{mart.file.description} Its columns are those of `{twin}`.\n"
        else:
            page += section(mart.name, mart.file.description, columns)
    return page


if __name__ == "__main__":
    print(schema_page(), end="")
