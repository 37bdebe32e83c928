"""What a quick command can tell of a lab's settings without loading them, which takes half a second."""

import re

from hwassets.base.text import decode
from hwassets.lab.folder.paths import LabPaths

MEMORY_MIB = 1024
"""The default of warehouse.memory_mib."""


def may_have_plugins(paths: LabPaths) -> bool:
    from hwassets.plugins.loader import installed_plugins

    return settings_mention(paths, "plugins") or bool(installed_plugins())


def settings_mention(paths: LabPaths, key: str) -> bool:
    settings = decode(paths.settings.read_bytes(), errors="replace") if paths.settings.is_file() else ""
    return bool(re.search(rf"^[^#\n]*{key}", settings, re.MULTILINE))
