"""Gives the package its dependencies when it is built. Only the build backend loads this file.

ONNX Runtime's GPU builds are other packages in the same folder, so installing `onnxruntime` would overwrite them, and a
requirement cannot say "either". pip runs this with the target's interpreter, which shows what is there already.
"""

import site
import sysconfig
from importlib import metadata
from typing import Any

from hatchling.metadata.plugin.interface import MetadataHookInterface

_CPU_BUILD = "onnxruntime"


def other_build(folders: list[str]) -> str | None:
    """Names a package in these folders, other than the CPU's build, that provides the onnxruntime module."""
    for found in metadata.distributions(path=folders):
        is_other = found.name.startswith(_CPU_BUILD) and found.name != _CPU_BUILD
        if is_other and "onnxruntime/__init__.py" in map(str, found.files or ()):
            return found.name
    return None


class Dependencies(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        paths = sysconfig.get_paths()
        is_virtual = sysconfig.get_config_var("base") != sysconfig.get_config_var("installed_base")
        build = other_build([paths["purelib"], paths["platlib"], *([] if is_virtual else [site.getusersitepackages()])])
        metadata["dependencies"] = [*self.config["dependencies"], f"{build or _CPU_BUILD}{self.config['onnxruntime']}"]
