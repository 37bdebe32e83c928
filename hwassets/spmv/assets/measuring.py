"""The sweep: one measurement by device and config."""

import itertools
import json
from collections.abc import Iterable
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

from hwassets.base.errors import Unavailable
from hwassets.host.children import Launch
from hwassets.host.gpus import hardware_name
from hwassets.host.meters.detection import describe_meters, meters_for
from hwassets.lab.building.builds import BuildInputs, Built
from hwassets.lab.building.computed_assets import BulkComputedAsset
from hwassets.lab.building.device_calls import DeviceCall
from hwassets.lab.building.hosts import is_elsewhere, runs_on
from hwassets.lab.building.imported_files import matching
from hwassets.lab.lab import Lab
from hwassets.lab.partitions import Partition, PartitionScheme
from hwassets.lab.storage.provenance import library_versions
from hwassets.output.plots import save
from hwassets.spmv import measurement
from hwassets.spmv.assets.matrices import Matrices, SyntheticMatrices, imported_matrices, synthetic_matrices
from hwassets.spmv.figures import Row, config_name
from hwassets.spmv.plots import power_trace
from hwassets.spmv.settings import SpmvSettings
from hwassets.spmv.tables import POWER_SAMPLES, SPMV_RECORDS
from hwassets.spmv.workload import Protocol, Work

_AXES = ("matrix", "format", "backend", "dtype", "threads")


def sweep(lab: Lab) -> dict[Partition, dict[str, Any]]:
    """Returns each combination of the settings to measure. Only torch on a CPU has a choice of threads."""
    stated, partitions = lab.settings().section(SpmvSettings), {}
    names = matching(imported_matrices(lab), stated.matrices)
    for device, backend in itertools.product(stated.devices, stated.backends):
        on_gpu = runs_on(lab, device, strict=False).startswith("cuda")
        threads = stated.threads if backend == "torch" and not on_gpu else [] if backend == "scipy" and on_gpu else [1]
        for values in itertools.product(
            [*names, *synthetic_matrices(lab)], stated.formats, [backend], stated.dtypes, threads
        ):
            choice: dict[str, Any] = dict(zip(_AXES, values, strict=True))
            partitions[Partition(device, config_name(choice))] = choice
    return partitions


def _protocol(stated: SpmvSettings) -> Protocol:
    return Protocol(**{field.name: getattr(stated, field.name) for field in fields(Protocol)})


class SpmvRecords(BulkComputedAsset):
    name = "spmv_records"
    description = f"{SPMV_RECORDS.description} A click on Materialize always measures again."
    scheme = PartitionScheme("spmv", is_grid=True)
    deps = (Matrices.name, SyntheticMatrices.name)
    tables = (SPMV_RECORDS, POWER_SAMPLES)
    code_version = str(measurement.VERSION)
    measures = goes_to_its_host = True

    def partitions(self, lab: Lab) -> list[Partition]:
        return list(sweep(lab))

    def default_partitions(self, lab: Lab) -> list[Partition]:
        return self.partitions(lab) if "spmv" in lab.settings().model_fields_set else []

    def about_host(self, lab: Lab) -> list[str]:
        return describe_meters(lab.settings().section(SpmvSettings).power_command)

    def all_build_inputs(self, lab: Lab, partitions: Iterable[Partition]) -> Iterable[BuildInputs]:
        stated, choices, imported = lab.settings().section(SpmvSettings), sweep(lab), imported_matrices(lab)
        shared = asdict(_protocol(stated))
        shared |= {name: json.dumps(getattr(stated, name)) for name in ("launch_prefix", "python", "power_command")}
        facts = {device: _host_facts(lab, device) for device in stated.devices}
        for partition in partitions:
            if choice := choices.get(partition):
                made = lab.state().current_builds([SyntheticMatrices.name], Partition(None, choice["matrix"]))
                sources = [imported[choice["matrix"]].source.source_id] if choice["matrix"] in imported else []
                settings = shared | facts[partition.device or ""]
                libraries = library_versions("numpy", choice["backend"])
                yield self.built_from(partition, builds=made, sources=sources, settings=settings, libraries=libraries)
            else:
                yield self.built_from(partition)

    def make(self, lab: Lab, inputs: BuildInputs, folder: Path) -> Built:
        stated, choice = lab.settings().section(SpmvSettings), sweep(lab).get(inputs.partition)
        if choice is None:
            raise Unavailable("it is not in the sweep for this device")
        call, name = DeviceCall(lab, inputs, folder, self.reporter), choice["matrix"]
        imported = imported_matrices(lab).get(name)
        matrix = imported.copy(lab) if imported else synthetic_matrices(lab)[name]
        row, samples = call(
            _measure,
            Work(matrix, choice["format"], choice["backend"], choice["dtype"], choice["threads"], call.runs_on),
            _protocol(stated),
            measurement.Metering(command=stated.power_command, folder=lab.paths.root),
            Launch(stated.launch_prefix, stated.python, folder=lab.paths.root),
            {"matrix": name, "matrix_origin": imported.origin if imported else "synthetic"},
            call.log,
        )
        tables = [SPMV_RECORDS.batch([row | {"config": inputs.partition.config}]), POWER_SAMPLES.batch(samples)]
        plots = {"power": save(power_trace(samples, str(inputs.partition)), folder / "power.png")} if samples else {}
        note = row.get("energy_reason") and f"no energy: {row['energy_reason']}"
        return call.completed(Built(1, tables, plots, note=note))


def _measure(work: Work, *more: Any) -> tuple[Row, list[dict[str, object]]]:
    """Runs on the device's host."""
    if not hardware_name(work.runs_on):
        raise Unavailable(f"this host has no GPU for {work.runs_on}")
    return measurement.measure(work, *more)


def _host_facts(lab: Lab, device: str) -> dict[str, str]:
    """Returns the device's hardware and meter. A change of either makes its measurements out of date."""
    facts: dict[str, str] = {}
    if is_elsewhere(lab, device):
        return facts
    try:
        place = runs_on(lab, device)
        if hardware := hardware_name(place):
            facts["hardware"] = hardware
        meter = meters_for(place, lab.settings().section(SpmvSettings).power_command)[0]
    except Unavailable:
        return facts
    return facts | {"meter": meter.name}
