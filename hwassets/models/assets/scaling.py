"""The plots that set one device's configs side by side."""

from pathlib import Path

from hwassets.base.keys import fingerprint, slug
from hwassets.lab.building.builds import BuildInputs, Built
from hwassets.lab.building.summaries import DeviceSummary
from hwassets.lab.folder.sql_files import shipped_sql
from hwassets.lab.lab import Lab
from hwassets.lab.partitions import Partition
from hwassets.models.assets import devices, families
from hwassets.models.assets.files import ImportedValidation
from hwassets.models.assets.validation import OnnxValidation
from hwassets.models.plots import device_plots
from hwassets.output.plots import origins, save


class RuntimeScaling(DeviceSummary):
    name = "runtime_scaling"
    description = "A device's plots of run time against event size, and of its fastest variants, for all configs."
    scheme = families.BY_DEVICE
    deps = (OnnxValidation.name, ImportedValidation.name)
    code_version = fingerprint(
        device_plots.VERSION, shipped_sql("models/marts/onnx_latest"), shipped_sql("models/marts/onnx_parity")
    )

    def partitions(self, lab: Lab) -> list[Partition]:
        measured = [Partition(device, None) for device in devices.measured_devices(lab)]
        return list(dict.fromkeys(measured + self.default_partitions(lab)))

    def is_idle(self, lab: Lab) -> bool:
        return not self.default_partitions(lab) and not families.default_configs(lab)

    def make(self, lab: Lab, inputs: BuildInputs, folder: Path) -> Built:
        device, (events, parity) = inputs.partition.device or "", self.rows(lab, inputs, "onnx_latest", "onnx_parity")
        measured = [built for built in inputs.builds if not built.is_imported]
        libraries = {name: version for built in measured for name, version in built.libraries.items()}
        installed = [f"{name} {version}" for name, version in libraries.items() if version[0].isdigit()]
        footer = "; ".join([*sorted({row["hardware"] for row in events} - {None}), *installed])
        files = {}
        for name, axes in device_plots.device_plots(events, parity, f"{device} ({origins(events)})", footer):
            files[name] = save(axes, folder / f"{name}.png")
            files[f"{name}.pdf"] = save(axes, folder / f"{name}.pdf")
        files["summary.txt"] = folder / "summary.txt"
        files["summary.txt"].write_text(device_plots.summary_text(events, parity))
        exports = {f"onnx_validation/{slug(device)}/plots/{path.name}": name for name, path in files.items()}
        return Built(len(parity), artifacts=files, exports=exports)
