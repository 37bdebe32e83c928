"""Tells quick commands whether they need the catalog, which takes half a second to load. Cheap to import."""

import re

from hwassets.base.text import decode
from hwassets.lab.paths import LabPaths


def may_have_plugins(paths: LabPaths) -> bool:
    from hwassets.plugins import installed_plugins

    return settings_mention(paths, "plugins") or bool(installed_plugins())


def settings_mention(paths: LabPaths, key: str) -> bool:
    settings = decode(paths.settings.read_bytes(), errors="replace") if paths.settings.is_file() else ""
    return bool(re.search(rf"^[^#\n]*{key}", settings, re.MULTILINE))
