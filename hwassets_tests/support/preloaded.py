"""What the fork server imports once, for all of its forks."""

import gc
import importlib
import warnings

_MODULES = (
    *("hwassets.cli.main", "hwassets.cli.console", "hwassets.defs.launcher", "hwassets_tests.support.bench"),
    *("dagster._core.storage.runs", "dagster._core.storage.sqlite_storage", "pandas", "pytest"),
    *("hwassets.definitions", "hwassets.report.page", "matplotlib.figure", "matplotlib.backends.backend_agg"),
    *("torch", "torch.onnx", "onnx", "onnxruntime", "scipy.sparse"),
)

gc.disable()
for module in _MODULES:
    importlib.import_module(module)
importlib.import_module("hwassets.lab.catalog.loading").built_in_catalog()
importlib.import_module("hwassets_tests.support.host_load").script_the_load()
gc.freeze()  # or each fork's first collection would copy all of their memory
gc.enable()
warnings.filterwarnings("ignore", ".* found in sys.modules after import of package")  # a fork runs one as __main__
