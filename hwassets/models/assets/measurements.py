"""What the measurements of a model share: a partition for each device and model, and the model's sweep."""

import json
from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from hwassets.base.errors import Unavailable
from hwassets.base.hashes import content_version
from hwassets.base.origins import derived_origin
from hwassets.base.text import joined
from hwassets.lab.building.builds import BuildInputs, Built
from hwassets.lab.building.computed_assets import BulkComputedAsset
from hwassets.lab.building.device_calls import DeviceCall
from hwassets.lab.lab import Lab
from hwassets.lab.partitions import Partition, PartitionScheme
from hwassets.lab.storage.provenance import library_versions
from hwassets.models.assets import devices
from hwassets.models.assets.files import FILES_GROUP
from hwassets.models.assets.known_models import MODEL_ASSETS, OnnxModel, made_of, onnx_models, versions
from hwassets.models.measuring.benchmark import each_point
from hwassets.models.measuring.workloads import Row, Sweep, Workload, shapes_text
from hwassets.models.running.runtime_builds import RUNTIMES
from hwassets.models.running.runtimes import Setup
from hwassets.models.settings import ModelsSettings, as_list


@dataclass(frozen=True)
class Measurement:
    """One build's work."""

    lab: Lab
    partition: Partition
    models: list[OnnxModel]
    """The partition's model, and then any other that it needs."""
    sweep: Sweep
    folder: Path
    call: DeviceCall

    @property
    def settings(self) -> ModelsSettings:
        return self.lab.settings().section(ModelsSettings)

    def rows(self, path: Path, run: Callable[[Workload, Setup], Row], may_all_fail: bool = False) -> list[Row]:
        """Runs each point of the sweep, whose shapes are those of the model at `path`."""
        find_setup = devices.setup_finder(self.lab, self.partition.device)
        shared = {"name": self.models[0].row["name"], "model_source_id": self.models[0].source_id}
        origins = [one.origin for one in self.models]
        return [
            row | shared | {"origin": derived_origin("measured", of_inputs, *origins)}
            for of_inputs, row in self.call(_points, find_setup, path, self.sweep, run, may_all_fail)
        ]

    def version_columns(self, asset: str) -> Row:
        """Names the model's series, and any later version on its branch that the asset has measured on this device."""
        own, measured = self.models[0], self.lab.state().partitions(asset)
        group = versions(onnx_models(self.lab))[own.model]
        later = group[[one.name for one in group].index(own.name) + 1 :]
        rivals = (one.name for one in later if one.labels.get("branch") == own.labels.get("branch"))
        newer = (
            name for name in rivals if (built := measured.get(Partition(self.partition.device, name))) and built.rows
        )
        return {"model": own.stated_series, "newer_version": next(newer, None)}


def _points(find_setup: devices.FindSetup, path: Path, *how: Any) -> list[tuple[str, Row]]:
    """Runs on the device's host. Returns each point's row, after the origin of its inputs."""
    setup, hardware = find_setup()
    return [(workload.origin, row | {"hardware": hardware}) for workload, row in each_point(path, setup, *how)]


class ModelMeasurement(BulkComputedAsset):
    scheme = PartitionScheme("onnx", group_name=FILES_GROUP, is_grid=True)
    deps = MODEL_ASSETS
    measures = goes_to_its_host = True
    unsuited = ""
    """Why a model is none of its subjects."""

    @abstractmethod
    def measure(self, work: Measurement) -> Built: ...

    def subjects(self, lab: Lab, models: Mapping[str, OnnxModel]) -> dict[str, list[OnnxModel]]:
        """Returns the models that each config needs. An older version comes first, and so is measured first."""
        return {one.name: [one] for group in versions(models).values() for one in group}

    def own_settings(self, lab: Lab, device: str | None) -> dict[str, str]:
        return {}

    def model_settings(self, lab: Lab, models: list[OnnxModel]) -> dict[str, str]:
        return {}

    def sweep(self, lab: Lab, models: list[OnnxModel]) -> Sweep:
        files = next(filter(None, (one.input_files(lab) for one in models)), [])
        axes = {axis: sizes for one in reversed(models) for axis, sizes in one.axes(lab).items()}
        return Sweep(files, axes, as_list(lab.settings().section(ModelsSettings).threads))

    def partitions(self, lab: Lab) -> list[Partition]:
        return devices.on_each_device(lab, self.subjects(lab, onnx_models(lab)))

    def all_build_inputs(self, lab: Lab, partitions: Iterable[Partition]) -> Iterable[BuildInputs]:
        subjects, stated = self.subjects(lab, onnx_models(lab)), lab.settings().section(ModelsSettings)
        of_device = cache(lambda device: devices.device_settings(lab, device) | self.own_settings(lab, device))
        shared = {"seconds": str(stated.benchmark_seconds), "threads": str(stated.threads)}
        for partition in partitions:
            models = subjects.get(partition.config or "", [])
            settings = of_device(partition.device) | shared
            if models:
                sweep = self.sweep(lab, models)
                settings |= self.model_settings(lab, models)
                settings |= {"axes": json.dumps(sweep.axes, sort_keys=True), "origin": models[0].origin}
                settings["inputs"] = ", ".join(f"{path.name} {content_version(path)}" for path in sweep.files)
                settings |= {"reference": models[1].name} if models[1:] else {}
            yield self.built_from(partition, settings, libraries=library_versions(*RUNTIMES), **made_of(*models))

    def make(self, lab: Lab, inputs: BuildInputs, folder: Path) -> Built:
        devices.require_hardware(lab, inputs.partition.device)  # an absent device is told before any file is hashed
        models = onnx_models(lab)
        if (name := inputs.partition.config or "") not in (subjects := self.subjects(lab, models)):
            raise Unavailable(self.unsuited if name in models else "no ONNX model has this name")
        call = DeviceCall(lab, inputs, folder, self.reporter)
        work = Measurement(lab, inputs.partition, subjects[name], self.sweep(lab, subjects[name]), folder, call)
        return call.completed(self.measure(work))


def caveat_on(rows: list[Row]) -> str | None:
    """Returns the caveat of one of the points. That of made-up inputs goes first."""
    caveats = (row["caveat"] for row in sorted(rows, key=lambda row: bool(row["inputs_file"])))
    return next(filter(None, caveats), None)


def note_on(rows: list[Row], *remarks: str | None) -> str | None:
    """Tells the first of the points that failed."""
    failures = [f"{shapes_text(row)} failed: {row['failure']}" for row in rows if "failure" in row]
    return joined(*failures[:1], *remarks)
