"""The UI's token, in a file that only the lab's users can read: its owner, or its group if it is shared."""

import os
import pwd
import re
import secrets
import stat
from collections.abc import Callable
from contextlib import suppress

from hwassets.base.errors import HwassetsError
from hwassets.base.files import replacing
from hwassets.lab.folder.paths import LabPaths

_TOKEN_BYTES = 24
_TOKEN = re.compile(rb"[\w-]{32,200}")


class UntrustedToken(HwassetsError):
    """Someone who is not one of the lab's users may know the token."""


def ensure_token(paths: LabPaths, warn: Callable[[str], None]) -> str:
    """Returns the lab's token. Makes a new one if there is none, or none to trust."""
    try:
        return read_token(paths)
    except FileNotFoundError:
        pass
    except UntrustedToken as error:
        warn(f"{error}. It gets a new token, and earlier links stop working")
    _write_token(paths)
    return read_token(paths)  # fails on a file system that ignores modes


def read_token(paths: LabPaths) -> str:
    path = paths.ui_token
    if not stat.S_ISREG(path.lstat().st_mode):
        raise UntrustedToken(f"{path} is not a plain file")
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    except PermissionError:
        raise UntrustedToken(f"{path} is another user's, and you cannot read it") from None
    with os.fdopen(descriptor, "rb") as file:
        _require_private(paths, os.fstat(descriptor))  # the open file, since its name may be another's by now
        token = file.read().strip()
    if not _TOKEN.fullmatch(token):
        raise UntrustedToken(f"{path} holds no token of 32 or more letters and digits")
    return token.decode()


def _require_private(paths: LabPaths, file: os.stat_result) -> None:
    lab = paths.root.stat()
    group = lab.st_gid if paths.is_shared() else None
    if file.st_uid not in (os.geteuid(), lab.st_uid) and group not in _groups_of(file.st_uid):
        raise UntrustedToken(f"{paths.ui_token} was made by someone who is not one of the lab's users")
    if file.st_mode & stat.S_IRWXO or (file.st_mode & stat.S_IRWXG and file.st_gid != group):
        raise UntrustedToken(f"{paths.ui_token} is open to others than the lab's users")


def _groups_of(user_id: int) -> list[int]:
    try:
        user = pwd.getpwuid(user_id)
    except KeyError:
        return []
    return os.getgrouplist(user.pw_name, user.pw_gid)


def _write_token(paths: LabPaths) -> None:
    with replacing(paths.ui_token, durable=True) as scratch:
        with os.fdopen(os.open(scratch, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
            file.write(f"{secrets.token_hex(_TOKEN_BYTES)}\n")
        if paths.is_shared():
            with suppress(PermissionError):  # an owner who is not in the lab's group keeps the token alone
                os.chown(scratch, -1, paths.root.stat().st_gid)
                scratch.chmod(0o640)
