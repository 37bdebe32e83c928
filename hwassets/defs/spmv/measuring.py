"""The sweep: one measurement by device and config."""

import itertools
import json
from collections.abc import Iterable
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

from hwassets.base.children import Launch
from hwassets.base.errors import Unavailable
from hwassets.base.gpus import hardware_name
from hwassets.base.plots import save
from hwassets.defs.hosts import runs_on
from hwassets.defs.imported import matching
from hwassets.defs.partitions import Family
from hwassets.defs.spmv.matrices import SyntheticMatrices, imported_matrices, synthetic_matrices
from hwassets.defs.steps import BuiltStep
from hwassets.lab.builds import Built, Recipe
from hwassets.lab.entries import Cell
from hwassets.lab.lab import Lab
from hwassets.lab.provenance import library_versions
from hwassets.spmv import measurement
from hwassets.spmv.catalog import MATRIX_FEED
from hwassets.spmv.figures import config_name
from hwassets.spmv.meters.detection import describe_meters, meters_for
from hwassets.spmv.plots import power_trace
from hwassets.spmv.settings import SpmvSettings
from hwassets.spmv.tables import POWER_SAMPLES, SPMV_RECORDS
from hwassets.spmv.workload import Protocol, Work

_AXES = ("matrix", "format", "backend", "dtype", "threads")


def sweep(lab: Lab) -> dict[Cell, dict[str, Any]]:
    """SciPy has one thread and no GPU, and on a GPU threads mean nothing."""
    stated, cells = lab.settings().section(SpmvSettings), {}
    names = matching(imported_matrices(lab), stated.matrices)
    for device, backend in itertools.product(stated.devices, stated.backends):
        on_gpu = runs_on(lab, device, strict=False).startswith("cuda")
        threads = stated.threads if backend == "torch" and not on_gpu else [] if backend == "scipy" and on_gpu else [1]
        for values in itertools.product(
            [*names, *synthetic_matrices(lab)], stated.formats, [backend], stated.dtypes, threads
        ):
            choice: dict[str, Any] = dict(zip(_AXES, values, strict=True))
            cells[Cell(device, config_name(choice))] = choice
    return cells


def _protocol(stated: SpmvSettings) -> Protocol:
    return Protocol(**{field.name: getattr(stated, field.name) for field in fields(Protocol)})


class SpmvRecords(BuiltStep):
    asset = "spmv_records"
    description = f"{SPMV_RECORDS.description} A click on Materialize always measures again."
    family = Family("spmv")
    deps = wide_deps = (MATRIX_FEED.asset, SyntheticMatrices.asset)
    tables = (SPMV_RECORDS, POWER_SAMPLES)
    code_version = str(measurement.VERSION)
    measures = True

    def cells(self, lab: Lab) -> list[Cell]:
        return list(sweep(lab))

    def default_cells(self, lab: Lab) -> list[Cell]:
        return self.cells(lab) if "spmv" in lab.settings().model_fields_set else []

    def about_host(self, lab: Lab) -> list[str]:
        return describe_meters(lab.settings().section(SpmvSettings).power_command)

    def recipe(self, lab: Lab, cell: Cell) -> Recipe:
        return next(iter(self.recipes(lab, [cell])))

    def recipes(self, lab: Lab, cells: Iterable[Cell]) -> Iterable[Recipe]:
        stated, choices, imported = lab.settings().section(SpmvSettings), sweep(lab), imported_matrices(lab)
        shared = {name: str(value) for name, value in asdict(_protocol(stated)).items()}
        shared |= {name: json.dumps(getattr(stated, name)) for name in ("launch_prefix", "python", "power_command")}
        facts = {device: _host_facts(lab, device) for device in stated.devices}
        for cell in cells:
            if choice := choices.get(cell):
                made = lab.state().current.get((SyntheticMatrices.asset, Cell(None, choice["matrix"])))
                sources = [imported[choice["matrix"]].source.source_id] if choice["matrix"] in imported else []
                settings, libraries = shared | facts[cell.device or ""], library_versions("numpy", choice["backend"])
                yield Recipe(self.asset, cell, self.code_version, [made] if made else [], sources, settings, libraries)
            else:
                yield Recipe(self.asset, cell, self.code_version)

    def make(self, lab: Lab, recipe: Recipe, folder: Path) -> Built:
        stated, choice = lab.settings().section(SpmvSettings), sweep(lab).get(recipe.cell)
        if choice is None:
            raise Unavailable("it is not in the sweep for this device")
        place, name = runs_on(lab, recipe.cell.device), choice["matrix"]
        if "hardware" not in recipe.settings:
            raise Unavailable(f"this host has no GPU for {place}")
        imported = imported_matrices(lab).get(name)
        matrix = imported.copy(lab) if imported else synthetic_matrices(lab)[name]
        row, samples = measurement.measure(
            Work(matrix, choice["format"], choice["backend"], choice["dtype"], choice["threads"], place),
            _protocol(stated),
            measurement.Metering(command=stated.power_command, folder=lab.paths.root),
            Launch(stated.launch_prefix, stated.python, folder=lab.paths.root),
            {"matrix": name, "matrix_origin": imported.origin if imported else "synthetic"},
            self.tell,
        )
        tables = [
            (SPMV_RECORDS, SPMV_RECORDS.from_rows([row | {"config": recipe.cell.config}])),
            (POWER_SAMPLES, POWER_SAMPLES.from_rows(samples)),
        ]
        plots = {"power": save(power_trace(samples, str(recipe.cell)), folder / "power.png")} if samples else {}
        return Built(1, tables, plots, note=row.get("energy_reason") and f"no energy: {row['energy_reason']}")


def _host_facts(lab: Lab, device: str) -> dict[str, str]:
    """A meter that becomes readable makes the measurements out of date."""
    facts = {}
    try:
        place = runs_on(lab, device)
        if hardware := hardware_name(place):
            facts["hardware"] = hardware
        meter = meters_for(place, lab.settings().section(SpmvSettings).power_command)[0]
    except Unavailable:
        return facts
    return facts | {"meter": meter.name}
