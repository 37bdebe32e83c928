"""Names made safe for partition keys and file names, and short hashes of plain data."""

import json
import re

from hwassets.base.hashes import sha256

ID_LENGTH = 16
_MAX_SLUG = 80


def fingerprint(*parts: object) -> str:
    return sha256(json.dumps(parts, sort_keys=True, default=str).encode())[:ID_LENGTH]


def slug(name: str) -> str:
    """Makes a name safe as a key or file name. If that changes it, a hash is added to keep names apart."""
    plain = re.sub(r"[^A-Za-z0-9_.+-]+|\.{2,}", "-", name).strip("-.")[:_MAX_SLUG]
    return name if plain == name and name else f"{plain or 'x'}-{fingerprint(name)[:8]}"
