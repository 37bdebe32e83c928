"""Reads a file with the built-in readers, and no lab."""

from hwassets.base.content import Content
from hwassets.base.readers import Notes, choose_reader, read_batches
from hwassets.lab.catalog.loading import built_in_catalog


def reader_of(content):
    catalog = built_in_catalog()
    return choose_reader(content, catalog.readers, catalog.explainers)


def read(path, text=None):
    if text is not None:
        path.write_text(text)
    content, notes = Content(path), Notes()
    batches = read_batches(reader_of(content), content, notes)
    return [row for _, batch in batches for row in batch.to_pylist()], notes


def picked(rows, *columns):
    return [tuple(row[column] for column in columns) for row in rows]
