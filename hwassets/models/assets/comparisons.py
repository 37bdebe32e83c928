"""Each variant of a model against its float32 file, by device."""

from collections.abc import Mapping
from functools import partial

from hwassets.lab.building.builds import Built
from hwassets.lab.lab import Lab
from hwassets.lab.partitions import PartitionScheme
from hwassets.models.assets.files import FILES_GROUP
from hwassets.models.assets.known_models import OnnxModel, references
from hwassets.models.assets.measurements import Measurement, ModelMeasurement, caveat_on, note_on
from hwassets.models.measuring import comparison
from hwassets.models.measuring.tables import ONNX_COMPARISON_OUTPUTS, ONNX_COMPARISONS
from hwassets.models.settings import ModelsSettings


class OnnxComparisons(ModelMeasurement):
    name = "onnx_comparisons"
    description = f"{ONNX_COMPARISONS.description} A click on Materialize always measures again."
    scheme = PartitionScheme("onnx_variant", group_name=FILES_GROUP, is_grid=True)
    unsuited = "it is no variant of another model"
    tables = (ONNX_COMPARISONS, ONNX_COMPARISON_OUTPUTS)
    code_version = str(comparison.VERSION)

    def subjects(self, lab: Lab, models: Mapping[str, OnnxModel]) -> dict[str, list[OnnxModel]]:
        return {name: [models[name], reference] for name, reference in references(models).items()}

    def own_settings(self, lab: Lab, device: str | None) -> dict[str, str]:
        return lab.settings().section(ModelsSettings).limits.as_settings()

    def measure(self, work: Measurement) -> Built:
        (variant, reference), stated = work.models, work.settings
        with reference.opened(work.lab) as first, variant.opened(work.lab) as second:
            pair = comparison.Pair(first, second, stated.limits)
            # A variant that does not run must fail the check.
            rows = work.rows(
                first, partial(comparison.compare, pair, seconds=stated.benchmark_seconds), may_all_fail=True
            )
        note = note_on(rows, next((row["reason"] for row in rows if row.get("reason")), None))
        outputs = [
            {name: row[name] for name in ("inputs", "inputs_file", "threads", "caveat", "origin")} | output
            for row in rows
            for output in row.pop("outputs", ())
        ]
        shared = {"reference": reference.name, "reference_source_id": reference.source_id}
        tables = [
            ONNX_COMPARISONS.batch({"passed": False} | row | shared for row in rows),
            ONNX_COMPARISON_OUTPUTS.batch(outputs),
        ]
        return Built(len(rows), tables, note=note, caveat=caveat_on(rows))
