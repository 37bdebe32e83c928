"""Benchmarks by device and model."""

import difflib
import json
from collections.abc import Iterator
from functools import partial

from hwassets.base.errors import Unavailable
from hwassets.host.meters.metering import Power
from hwassets.lab.building.builds import Built
from hwassets.lab.building.hosts import is_elsewhere, runs_on
from hwassets.lab.lab import Lab
from hwassets.models.assets.known_models import onnx_models, versions
from hwassets.models.assets.measurements import Measurement, ModelMeasurement, caveat_on, note_on
from hwassets.models.measuring import benchmark
from hwassets.models.measuring.tables import ONNX_BENCHMARKS
from hwassets.models.measuring.workloads import Row, axis_remarks
from hwassets.models.plots.sweep_plots import by_size
from hwassets.models.running.runtime_builds import clash
from hwassets.models.settings import ModelsSettings, as_list
from hwassets.output.plots import save

_PLOTS = {
    "latency_by_size": ("latency_p50_ms", "median latency (ms)"),
    "throughput_by_size": ("throughput_per_s", "samples a second"),
    "energy_by_size": ("energy_mj", "energy of a call (mJ)"),
}


class OnnxBenchmarks(ModelMeasurement):
    name = "onnx_benchmarks"
    description = f"{ONNX_BENCHMARKS.description} A click on Materialize always measures again."
    tables = (ONNX_BENCHMARKS,)
    code_version = str(benchmark.VERSION)

    def own_settings(self, lab: Lab, device: str | None) -> dict[str, str]:
        try:
            power = _power(lab, device)
            meter = power.meter() if power and not is_elsewhere(lab, device) else None
        except Unavailable:
            meter = None
        stated = lab.settings().section(ModelsSettings)
        metering = json.dumps([stated.energy, stated.power_command, stated.baseline_time_s, stated.baseline_delay_s])
        return {"metering": metering} | ({"meter": meter.name} if meter else {})

    def about_host(self, lab: Lab) -> list[str]:
        return [*filter(None, [clash()]), *_unknown_models(lab)]

    def measure(self, work: Measurement) -> Built:
        model, seconds = work.models[0], work.settings.benchmark_seconds
        power = _power(work.lab, work.partition.device)
        with model.opened(work.lab) as path:
            rows = work.rows(path, partial(benchmark.benchmark, path, seconds=seconds, power=power))
        shared = work.version_columns(self.name)
        plots = {}
        for name, (column, label) in _PLOTS.items():
            if len(shown := [row for row in rows if row.get(column) is not None]) > 1:
                axes = by_size(shown, column, label, f"{work.partition} ({rows[0]['origin']})")
                plots[name] = save(axes, work.folder / f"{name}.png")
        tables = [ONNX_BENCHMARKS.batch(row | shared for row in rows)]
        return Built(len(rows), tables, plots, note=note_on(rows, *_unused_names(work, rows)), caveat=caveat_on(rows))


def _unknown_models(lab: Lab) -> Iterator[str]:
    models = lab.settings().section(ModelsSettings)
    stated = [
        (key, name)
        for key in ("inputs", "calibration", "metrics", "variants_for", "axes_for")
        for name in getattr(models, key)
    ]
    known = {name for one in onnx_models(lab).values() for name in one.setting_names} if stated else set()
    known |= models.factories.keys()
    for key, name in ((key, name) for key, name in stated if name not in known):
        hints = (f"; did you mean {near!r}?" for near in difflib.get_close_matches(name, known, 1, 0.4))
        yield f"models.{key} names {name!r}, which is no model{''.join(hints)}"


def _unused_names(work: Measurement, rows: list[Row]) -> Iterator[str]:
    """Tells of settings and labels that may have been meant for this model, and had no effect."""
    model = work.models[0]
    if not model.input_files(work.lab):
        yield from _unknown_models(work.lab)
    own = {axis: as_list(sizes) for axis, sizes in work.settings.axes_for.get(model.name, {}).items()}
    yield from axis_remarks(rows, own | model.axes(work.lab))
    if model.model != model.own_model and len(versions(onnx_models(work.lab))[model.model]) == 1:
        yield f"no other file is a version of {model.model}"


def _power(lab: Lab, device: str | None) -> Power | None:
    stated = lab.settings().section(ModelsSettings)
    times = stated.baseline_time_s, stated.baseline_delay_s
    return Power(runs_on(lab, device), stated.power_command, *times, lab.paths.root) if stated.energy else None
