"""Names made safe for partition keys and file names, and short hashes of plain data."""

import hashlib
import json
import re

ID_LENGTH = 16
_MAX_SLUG = 80


def fingerprint(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:ID_LENGTH]


def slug(name: str) -> str:
    """The name itself where that is safe. Otherwise what is left of it and a hash, so two names never share one."""
    plain = re.sub(r"[^A-Za-z0-9_.+-]+|\.{2,}", "-", name).strip("-.")[:_MAX_SLUG]
    return name if plain == name and name else f"{plain or 'x'}-{fingerprint(name)[:8]}"
