"""Errors whose message is written for the user. Anything else that escapes is a bug."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager

OUT_OF_MEMORY = "Out of Memory Error"
"""How DuckDB's message starts when it can neither hold nor spill its work."""
MEMORY_ADVICE = (
    "this needs more memory than warehouse.memory_mib in hwassets.toml allows. Nothing is lost; raise it and try again"
)
_NO_SPACE = ("No space left on device", "Disk quota exceeded", "database or disk is full", "disk I/O error")
_PASSING = {errno.EAGAIN, errno.EDQUOT, errno.EIO, errno.EMFILE, errno.ENFILE, errno.ENOMEM, errno.ENOSPC, errno.ESTALE}


class HwassetsError(Exception):
    """Something that the user can mend. The command line prints the message, with no traceback."""

    exit_code = 1
    may_pass = False
    """The cause may lie in the host's present state, so the same work may succeed later."""


class UsageError(HwassetsError):
    """A wrong argument or setting."""

    exit_code = 2


class Refusal(HwassetsError):
    """A whole file cannot be read. The message gives the cause; the caller adds the file's name."""


class Unavailable(HwassetsError):
    """This host or these settings cannot give the result. That is an answer, recorded with its reason, not a fault."""


class BadRecord(ValueError):
    """One record of a file is damaged. The reader notes it and goes on."""


@contextmanager
def naming(what: object, caught: type[HwassetsError] = Refusal) -> Iterator[None]:
    """Puts the name of the file, or of whatever is at fault, before the cause of an error in the block."""
    try:
        yield
    except caught as error:
        raise HwassetsError(f"{what}{' is refused' if caught is Refusal else ''}: {error}") from error


def is_host_fault(error: BaseException | None) -> bool:
    """Whether the error, or one that it was raised from, may not come again: a lack of memory or disk, say."""
    if error is None:
        return False
    return (
        isinstance(error, MemoryError | ImportError)
        or (isinstance(error, OSError) and error.errno in _PASSING)
        or (isinstance(error, HwassetsError) and error.may_pass)
        or is_host_fault(error.__cause__)
    )


def is_disk_full(error: BaseException | None) -> bool:
    """Whether the disk is full. SQLite, DuckDB and Arrow each have their own error, which Dagster may wrap."""
    return error is not None and (any(text in str(error) for text in _NO_SPACE) or is_disk_full(error.__context__))


def excerpt(value: object, length: int = 60) -> str:
    """A user's value, quoted and short enough for a message."""
    text = str(value)
    return repr(text if len(text) <= length else text[:length] + "...")
