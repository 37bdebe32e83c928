"""Profiles by device and model."""

from functools import partial

from hwassets.lab.building.builds import Built
from hwassets.models.assets.measurements import Measurement, ModelMeasurement, caveat_on, note_on
from hwassets.models.measuring import profiling
from hwassets.models.measuring.tables import ONNX_PROFILE
from hwassets.models.measuring.workloads import shapes_text
from hwassets.models.plots.sweep_plots import by_operator
from hwassets.output.plots import save


class OnnxProfile(ModelMeasurement):
    name = "onnx_profile"
    description = f"{ONNX_PROFILE.description} A click on Materialize always profiles again."
    tables = (ONNX_PROFILE,)
    code_version = str(profiling.VERSION)

    def measure(self, work: Measurement) -> Built:
        with work.models[0].opened(work.lab) as path:
            points = work.rows(path, partial(profiling.profile, path, seconds=work.settings.benchmark_seconds))
        profiled = [point for point in points if point.get("nodes")]
        rows = [
            {name: value for name, value in point.items() if name != "nodes"} | node
            for point in profiled
            for node in point["nodes"]
        ]
        plots = {}
        if profiled:
            largest = max(profiled, key=lambda point: point["run_ms"])
            title = f"{work.partition}, {shapes_text(largest)} ({largest['origin']})"
            plots["time_by_operator"] = save(by_operator(largest, title), work.folder / "operators.png")
        return Built(len(rows), [ONNX_PROFILE.batch(rows)], plots, note=note_on(points), caveat=caveat_on(points))
