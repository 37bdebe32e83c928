"""The plots that set one device's configs side by side."""

from pathlib import Path

from hwassets.base.keys import fingerprint, slug
from hwassets.base.plots import save
from hwassets.defs.models import configs
from hwassets.defs.models.measuring import OnnxValidation
from hwassets.defs.summaries import DeviceSummary, origins
from hwassets.lab.builds import Built, Recipe
from hwassets.lab.entries import Cell
from hwassets.lab.lab import Lab
from hwassets.lab.sql_files import shipped_sql
from hwassets.models import device_plots
from hwassets.models.catalog import VALIDATION_FEED


class RuntimeScaling(DeviceSummary):
    asset = "runtime_scaling"
    description = "A device's plots of run time against event size, and of its fastest variants, for all configs."
    family = configs.BY_DEVICE
    deps = (OnnxValidation.asset, VALIDATION_FEED.asset)
    wide_deps = (VALIDATION_FEED.asset,)
    code_version = fingerprint(device_plots.VERSION, shipped_sql("marts/onnx_latest"), shipped_sql("marts/onnx_parity"))

    def cells(self, lab: Lab) -> list[Cell]:
        return list(dict.fromkeys([Cell(device, None) for device in configs.devices(lab)] + self.default_cells(lab)))

    def is_idle(self, lab: Lab) -> bool:
        return not self.default_cells(lab) and not configs.default_configs(lab)

    def make(self, lab: Lab, recipe: Recipe, folder: Path) -> Built:
        device, (events, parity) = recipe.cell.device or "", self.rows(lab, recipe, "onnx_latest", "onnx_parity")
        libraries = {
            name: v for built in recipe.inputs if not built.fed for name, v in built.libraries.items() if v[0].isdigit()
        }
        footer = "; ".join(
            [*sorted({row["hardware"] for row in events} - {None}), *(f"{name} {v}" for name, v in libraries.items())]
        )
        files = {}
        for name, axes in device_plots.device_plots(events, parity, f"{device} ({origins(events)})", footer):
            files[name] = save(axes, folder / f"{name}.png")
            files[f"{name}.pdf"] = save(axes, folder / f"{name}.pdf")
        files["summary.txt"] = folder / "summary.txt"
        files["summary.txt"].write_text(device_plots.summary_text(events, parity))
        exports = {f"onnx_validation/{slug(device)}/plots/{path.name}": name for name, path in files.items()}
        return Built(len(parity), artifacts=files, exports=exports)
