"""The variants that hwassets.toml asks for, of each float32 model."""

from collections.abc import Iterable
from pathlib import Path

from hwassets.base.errors import Unavailable
from hwassets.base.keys import slug
from hwassets.base.origins import derived_origin
from hwassets.host.children import run_child
from hwassets.lab.building.builds import BuildInputs, Built
from hwassets.lab.building.computed_assets import BulkComputedAsset
from hwassets.lab.lab import Lab
from hwassets.lab.partitions import Partition, PartitionScheme
from hwassets.lab.storage.provenance import library_versions
from hwassets.models.assets.files import FILES_GROUP, OnnxModels
from hwassets.models.assets.known_models import EXPORTS, VARIANTS, OnnxModel, made_of, onnx_models, references
from hwassets.models.readers.onnx_files import model_batches
from hwassets.models.running.runtime_builds import RUNTIMES
from hwassets.models.settings import ModelsSettings
from hwassets.models.tables import ONNX_MODELS, ONNX_OPERATORS


class OnnxVariants(BulkComputedAsset):
    name = VARIANTS
    description = "A float32 model as float16, int8, 4-bit or optimised, as `variants` in hwassets.toml asks."
    scheme = PartitionScheme("made_variant", ("config",), FILES_GROUP)
    deps = (OnnxModels.name, EXPORTS)
    tables = (ONNX_MODELS, ONNX_OPERATORS)

    def partitions(self, lab: Lab) -> list[Partition]:
        """One that has left the settings is built once more, as empty. What was measured of it stays."""
        made = [partition for partition, built in lab.state().partitions(self.name).items() if built.rows]
        return list(dict.fromkeys([*(Partition(None, name) for name in _wanted(lab)), *made]))

    def all_build_inputs(self, lab: Lab, partitions: Iterable[Partition]) -> Iterable[BuildInputs]:
        wanted = _wanted(lab)
        for partition in partitions:
            if partition.config not in wanted:
                yield self.built_from(partition)
                continue
            reference, kind = wanted[partition.config]
            settings = {"version_of": f"{reference.model}:{kind}", "origin": reference.origin}
            if kind == "int8_static" and (calibration := reference.calibration(lab)):
                settings["calibration"] = calibration.version
            libraries = library_versions("onnx", *RUNTIMES)
            yield self.built_from(partition, settings, libraries=libraries, **made_of(reference))

    def make(self, lab: Lab, inputs: BuildInputs, folder: Path) -> Built:
        if (name := inputs.partition.config or "") not in (wanted := _wanted(lab)):
            raise Unavailable("hwassets.toml asks for no such variant")
        reference, kind = wanted[name]
        (own_folder := folder / kind).mkdir()
        file, limit = own_folder / f"{kind}.onnx", 5 * lab.settings().section(ModelsSettings).time_limit_s
        with reference.opened(lab) as source:
            arguments = kind, source, file, reference.calibration(lab)
            [described] = run_child("hwassets.models.making:make_variant", arguments, limit)
        made = own_folder if described[0]["external_data"] else file
        path = f"onnx/{slug(reference.name)}/{made.name}"
        shared = {
            "name": name,
            "config": name,
            "origin": derived_origin("measured", reference.origin, described[0].get("origin")),
        }
        own = {"model": name, "version_of": inputs.settings["version_of"], "path": f"exports/{path}"}
        own["variant"] = kind
        return Built(1, model_batches(described, shared, own), {"model": made}, {path: "model"})


def _wanted(lab: Lab) -> dict[str, tuple[OnnxModel, str]]:
    """Returns each variant's reference and kind, by its name. An imported file of that name stands in for it."""
    stated = lab.settings().section(ModelsSettings)
    models = onnx_models(lab) if stated.variants or stated.variants_for else {}
    variants = references(models)
    plain = [one for one in models.values() if one.row.get("precision") == "float32" and one.name not in variants]
    wanted = {f"{one.name}:{kind}": (one, kind) for one in plain for kind in one.wanted_variants(lab)}
    return {name: pair for name, pair in wanted.items() if name not in models or not models[name].source_id}
