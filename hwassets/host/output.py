"""Collects what a piece of work prints, itself or in other processes, for whoever keeps its log."""

import io
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from contextvars import ContextVar
from tempfile import TemporaryFile
from typing import IO, TextIO

from hwassets.base.masking import masked

_KEPT_BYTES = 100_000
_MASKED_BEFORE = 4096
"""A secret is known by the name before it, which may lie outside the part that is kept."""
_listener: ContextVar[Callable[[str], None] | None] = ContextVar("listener", default=None)


@contextmanager
def output_to(listener: Callable[[str], None]) -> Iterator[None]:
    """Gives the listener the output of each process that ends in the block, and then what Python printed there."""
    token = _listener.set(listener)
    try:
        with output_file() as file, redirect_stdout(_Tee(sys.stdout, file)):
            yield
    finally:
        _listener.reset(token)


@contextmanager
def output_file() -> Iterator[IO[bytes]]:
    """Lends a file for a process to write to. The listener gets it afterwards, so that no measurement is disturbed."""
    with TemporaryFile() as file:
        try:
            yield file
        finally:
            if (listener := _listener.get()) and (text := last_output(file, _KEPT_BYTES)):
                skipped = file.tell() - _KEPT_BYTES
                listener(f"(after {skipped:,} bytes that are left out)\n{text}" if skipped > 0 else text)


def last_output(file: IO[bytes], n_bytes: int = 500) -> str:
    """Returns the end of what a process wrote to this file. All of a lab's users may see it, so secrets are masked."""
    file.seek(max(0, file.seek(0, os.SEEK_END) - n_bytes - _MASKED_BEFORE))
    lines = file.read().decode(errors="replace").splitlines()
    return "\n".join(map(masked, lines))[-n_bytes:].strip()


class _Tee(io.TextIOBase):
    def __init__(self, stream: TextIO, copy: IO[bytes]) -> None:
        self._stream, self._copy = stream, copy

    def write(self, text: str) -> int:
        self._copy.write(text.encode(errors="replace"))
        return self._stream.write(text)

    def flush(self) -> None:
        self._stream.flush()

    def fileno(self) -> int:
        return self._stream.fileno()
