"""ONNX Runtime's builds are separate packages that install into one folder, so the last one overwrites the others."""

from collections.abc import Mapping
from importlib import metadata

RUNTIMES = ("onnxruntime", "onnxruntime-gpu")
"""Those that a measurement always records. It records any other build where that is installed."""
_GPU_BUILDS = ("onnxruntime-gpu", "onnxruntime-rocm", "onnxruntime-migraphx")


def installed_version(libraries: Mapping[str, str]) -> str | None:
    """Picks the version of the installed build from those that a measurement recorded."""
    builds = (version for name, version in libraries.items() if name.startswith(RUNTIMES[0]))
    return next((version for version in builds if version[0].isdigit()), None)


def clash() -> str | None:
    """Says how to mend it if the CPU build is installed beside a GPU build."""
    cpu, *others = ([*metadata.distributions(name=name)] for name in (RUNTIMES[0], *_GPU_BUILDS))
    for name, found in zip(_GPU_BUILDS, others, strict=True):
        if cpu and found:
            return (
                f"onnxruntime and {name} are both installed, and each overwrites the other. Run "
                f"`pip uninstall onnxruntime {name}`, then `pip install {name}=={found[0].version}`"
            )
    return None
