"""Tells quick commands whether they need the catalog, which takes half a second to load. Cheap to import."""

import re

from hwassets.base.text import decode
from hwassets.lab.paths import LabPaths


def may_have_plugins(paths: LabPaths) -> bool:
    from hwassets.plugins import installed_plugins

    settings = decode(paths.settings.read_bytes(), errors="replace") if paths.settings.is_file() else ""
    return bool(re.search(r"^[^#\n]*plugins", settings, re.MULTILINE) or installed_plugins())
