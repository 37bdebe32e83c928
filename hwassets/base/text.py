"""Turns a file's bytes into plain UTF-8 lines. A byte order mark decides the encoding; without one it is UTF-8."""

import codecs
import itertools
import re
from collections.abc import Iterable, Iterator

from hwassets.base.errors import Refusal
from hwassets.base.limits import MAX_RECORD_BYTES, MIB

HOLE = b"\0"
"""Stands for bytes that are gone: the zeros that a crash leaves in a file, or a line over the limit."""
UNREADABLE_LINE = f"the line holds zero bytes or is longer than the limit of {MAX_RECORD_BYTES // MIB} MiB"

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_ESCAPES = re.compile(rb"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[()][0-9A-B])")
_UTF16_AS_UTF8 = re.compile(rb"(?:[\t\n\r -~]\0){16}")
_UTF8_AS_UTF16 = "[\u0909-\u7e7e]{16,}"  # slow to compile, and seldom needed
UNMARKED_UTF16 = "it holds UTF-16 text, but does not start with a byte order mark; save all of it as UTF-8"
NOT_UTF8 = 'the file is not UTF-8; save it as UTF-8, which a spreadsheet calls "CSV UTF-8"'
_ZEROS = re.compile(rb"\0+")
_CONTROLS = bytes([*range(7), *range(14, 27), *range(28, 32)])


def is_unreadable(line: str) -> bool:
    return "\0" in line or len(line) > MAX_RECORD_BYTES


def looks_like_text(head: bytes) -> bool:
    sample = _clean(b"".join(to_utf8([head])))
    return len(sample.translate(None, _CONTROLS)) >= 0.98 * len(sample)


def decode(data: bytes, errors: str = "strict") -> str:
    try:
        return data.decode(_encoding(data), errors)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ValueError(f"line {line} is not UTF-8; save the file as UTF-8") from error


def to_utf8(blocks: Iterable[bytes]) -> Iterator[bytes]:
    blocks = iter(blocks)
    first = next(blocks, b"")
    encoding = _encoding(first)
    if encoding == "utf-8-sig":
        return itertools.chain([first.removeprefix(codecs.BOM_UTF8)], blocks)
    return map(str.encode, codecs.iterdecode(itertools.chain([first], blocks), encoding, errors="replace"))


def checked_utf8(blocks: Iterable[bytes], head: bytes) -> Iterator[bytes]:
    """Like `to_utf8`, but refuses text in a second encoding, which a reader would pass over as noise."""
    for block in to_utf8(blocks):
        if has_unmarked_utf16(block):
            raise Refusal(UNMARKED_UTF16)
        runs = re.findall(_UTF8_AS_UTF16, block.decode()) if _encoding(head) == "utf-16" else []
        if any(data.isascii() and b"\n" in data for data in (run.encode("utf-16-le") for run in runs)):
            raise Refusal("it starts as UTF-16 and goes on as UTF-8; save all of it as UTF-8")
        yield block


def has_unmarked_utf16(block: bytes) -> bool:
    return b"\0" in block and _UTF16_AS_UTF8.search(block) is not None


def whole_lines(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """The same bytes, cleaned, and cut only at the ends of lines."""
    rest, skipping = b"", False
    for block in blocks:
        end = _last_line_end(block)
        if end and skipping:
            start = min(found for found in (block.find(b"\n"), block.find(b"\r")) if found >= 0)
            yield _clean(HOLE + block[start:end])
            rest, skipping = block[end:], False
        elif end:
            yield _clean(b"".join([rest, memoryview(block)[:end]]))
            rest = block[end:]
        elif not skipping:
            rest += block
            skipping = len(rest) > MAX_RECORD_BYTES
    if rest:
        yield HOLE if skipping else _clean(rest)


def _last_line_end(block: bytes) -> int:
    end = block.rfind(b"\n") + 1
    if end:
        return end
    return block.rfind(b"\r", 0, len(block) - 1) + 1  # the last byte may be half of a CRLF


def _encoding(head: bytes) -> str:
    return next((encoding for mark, encoding in _MARKS if head.startswith(mark)), "utf-8-sig")


def _clean(block: bytes) -> bytes:
    # Each test is one memchr, so clean text costs almost nothing.
    if b"\0" in block:
        block = _ZEROS.sub(HOLE, block)
    if b"\x1b" in block:
        block = _ESCAPES.sub(b"", block)
    if b"\r" in block:
        block = block.replace(b"\r\n", b"\n")
        if b"\r" in block:
            block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if b"\xef" in block:
        block = block.replace(codecs.BOM_UTF8, b"")  # files joined with cat
    return block


_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")  # XML takes none of them either


def printable(text: str) -> str:
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def joined(*remarks: object) -> str | None:
    """Returns those of the remarks that say something, as one; None if none does."""
    return "; ".join(str(remark) for remark in remarks if remark) or None
