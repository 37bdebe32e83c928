from hwassets.base.content import Content
from hwassets.base.errors import Refusal
from hwassets.base.readers import Notes, read_batches
from hwassets_tests.specimens import specimens, write
from hwassets_tests.support.reading import reader_of


def test_every_text_format_takes_the_origin_that_its_file_declares(tmp_path):
    origins = {}
    for name, text in specimens().items():
        if isinstance(text, str):
            content = Content(write(tmp_path / name, f"# origin: synthetic\n{text}"))
            try:
                reader = reader_of(content)
                batches = [rows for table, rows in read_batches(reader, content, Notes()) if "origin" in table.names]
            except Refusal:  # the format allows nothing before its start
                continue
            origins.setdefault(reader.kind, set()).update(*(rows["origin"].to_pylist() for rows in batches))
    assert {"cktile_log", "rocminfo", "spmv_records", "kneron_report", "pimsim_report"} <= origins.keys()
    assert set().union(*origins.values()) == {"synthetic"}
