"""Turns text as people save it into plain UTF-8 lines."""

import codecs
import itertools
import re
from collections.abc import Iterable, Iterator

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
_APPENDED_UTF16 = re.compile(rb"(?:\xff\xfe)?((?:[\t\n\r\x1b -~]\0){8,})")  # PowerShell's >> onto a UTF-8 file
_APPENDED_UTF8 = re.compile("[\u0909-\u7e7e]{16,}")
_ZEROS = re.compile(rb"\0+")
_CONTROLS = bytes([*range(7), *range(14, 27), *range(28, 32)])


def is_unreadable(line: str) -> bool:
    return "\0" in line or len(line) > MAX_RECORD_BYTES


def looks_like_text(head: bytes) -> bool:
    sample = _clean(b"".join(to_utf8([head])))
    return len(sample.translate(None, _CONTROLS)) >= 0.98 * len(sample)


def to_utf8(blocks: Iterable[bytes]) -> Iterator[bytes]:
    blocks = iter(blocks)
    first = next(blocks, b"")
    encoding = _wide_encoding(first)
    if encoding is None:
        yield first.removeprefix(codecs.BOM_UTF8)
        yield from blocks
    else:
        for piece in codecs.iterdecode(itertools.chain([first], blocks), encoding, errors="replace"):
            yield _APPENDED_UTF8.sub(lambda run: _narrow(run[0], first), piece).encode()


def _narrow(run: str, head: bytes) -> str:
    """Plain text that was appended to a UTF-16 file decodes to a run of rare characters."""
    big_endian = head.startswith((codecs.BOM_UTF16_BE, b"\0"))
    data = run.encode("utf-16-be" if big_endian else "utf-16-le")
    return data.decode() if data.isascii() else run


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
        return end + (block[end : end + 1] == b"\0")  # the other half of a UTF-16 newline
    return block.rfind(b"\r", 0, len(block) - 1) + 1  # the last byte may be half of a CRLF


def _wide_encoding(head: bytes) -> str | None:
    for mark, encoding in _MARKS:
        if head.startswith(mark):
            return encoding
    even, odd = head[0:64:2], head[1:64:2]
    if len(odd) >= 4 and all(even) and not any(odd):
        return "utf-16-le"
    if len(odd) >= 4 and all(odd) and not any(even):
        return "utf-16-be"
    return None


def _clean(block: bytes) -> bytes:
    # Each test is one memchr, so clean text costs almost nothing.
    if b"\0" in block:
        block = _ZEROS.sub(HOLE, _APPENDED_UTF16.sub(lambda match: match[1][::2], block))
    if b"\x1b" in block:
        block = _ESCAPES.sub(b"", block)
    if b"\r" in block:
        block = block.replace(b"\r\n", b"\n")
        if b"\r" in block:
            block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if b"\xef" in block:
        block = block.replace(codecs.BOM_UTF8, b"")  # files joined with cat
    return block
