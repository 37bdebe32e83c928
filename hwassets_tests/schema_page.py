"""Prints docs/schema.md from the table declarations and the marts' headers."""

from hwassets.lab.catalog.loading import built_in_catalog
from hwassets.lab.catalog.tables import all_tables
from hwassets.lab.folder.sql_files import sql_files
from hwassets.lab.warehouse.marts import compile_marts


def section(name, description, columns):
    rows = "".join(f"| `{column}` | {kind} | {comment} |\n" for column, kind, comment in columns)
    return f"\n### {name}\n\n{description}\n\n| Column | Type | Meaning [unit] |\n|---|---|---|\n{rows}"


def schema_page():
    tables = all_tables(built_in_catalog())
    known = {table.name: [(c.name, c.type.value, c.comment) for c in table.columns] for table in tables}
    page = "# Schema\n\n`make docs` writes this page from the declarations that also give DuckDB its comments.\n"
    page += "\n## Tables\n" + "".join(section(table.name, table.description, known[table.name]) for table in tables)
    page += "\n## Marts\n"
    files = [file for kind in ("marts", "measurements") for file in sql_files(kind, built_in_catalog())]
    for mart in sorted((mart for mart in compile_marts(files, tables) if mart.named), key=lambda mart: mart.name):
        columns = [(c.name, c.type, c.comment) for c in mart.columns]
        if twin := next((name for name, others in known.items() if others == columns), None):
            page += f"\n### {mart.name}\n\n{mart.file.description} Its columns are those of `{twin}`.\n"
        else:
            page += section(mart.name, mart.file.description, columns)
    return page


if __name__ == "__main__":
    print(schema_page(), end="")
