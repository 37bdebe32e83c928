"""How each ONNX model suits Kneron's platforms: its operators, and its bit widths."""

import itertools
import json
from collections.abc import Iterable
from dataclasses import asdict
from functools import lru_cache
from pathlib import Path

from hwassets.base.errors import Unavailable
from hwassets.base.hashes import content_version
from hwassets.base.origins import derived_origin
from hwassets.host.children import run_child
from hwassets.lab.building.builds import BuildInputs, Built
from hwassets.lab.building.computed_assets import BulkComputedAsset, ComputedAsset
from hwassets.lab.lab import Lab
from hwassets.lab.partitions import Partition, PartitionScheme
from hwassets.lab.storage.provenance import library_versions
from hwassets.models.assets.known_models import MODEL_ASSETS, OnnxModel, made_of, onnx_models
from hwassets.output.plots import save
from hwassets.toolchain import fit, preview
from hwassets.toolchain.choices import PLATFORMS, platforms_for
from hwassets.toolchain.nodes import Graph
from hwassets.toolchain.plots import snr_by_layer
from hwassets.toolchain.settings import ToolchainSettings
from hwassets.toolchain.tables import FIT, FIT_NODES, PREVIEW_LAYERS, PREVIEWS

_GRAPH_SECONDS, _PREVIEW_SECONDS = 120, 3600


@lru_cache(maxsize=1)  # one reading serves all platforms
def _graph(path: Path, axes: str) -> Graph:
    graph: Graph = next(run_child("hwassets.toolchain.nodes:read_graph", (path, json.loads(axes)), _GRAPH_SECONDS))
    return graph


class ToolchainFit(BulkComputedAsset):
    name = "toolchain_fit"
    scheme = PartitionScheme("toolchain_fit", group_name="toolchain", is_grid=True)
    deps = MODEL_ASSETS
    tables = (FIT, FIT_NODES)
    code_version = str(fit.VERSION)

    def partitions(self, lab: Lab) -> list[Partition]:
        """One whose model has gone is built once more, as empty."""
        offered = [Partition(f"kdp{platform}", name) for name in onnx_models(lab) for platform in PLATFORMS]
        return list(
            dict.fromkeys([*offered, *(one for one, built in lab.state().partitions(self.name).items() if built.rows)])
        )

    def all_build_inputs(self, lab: Lab, partitions: Iterable[Partition]) -> Iterable[BuildInputs]:
        models = onnx_models(lab)
        for partition in partitions:
            model = models.get(partition.config or "")
            axes = model.axes(lab) if model else {}
            # Kneron's conditions are upper limits, so a sweep's largest size decides.
            settings = {"axes": json.dumps({axis: max(axes[axis]) for axis in sorted(axes)})} if axes else {}
            yield self.built_from(partition, settings, libraries=library_versions("onnx"), **made_of(model))

    def make(self, lab: Lab, inputs: BuildInputs, folder: Path) -> Built:
        name, platform = inputs.partition.config or "", int((inputs.partition.device or "").removeprefix("kdp"))
        if not (model := onnx_models(lab).get(name)):
            raise Unavailable("no ONNX model has this name")
        with model.opened(lab) as path:
            graph = _graph(path, inputs.settings.get("axes", "{}"))
        row, nodes = fit.fit(graph, platform)
        shared = {"platform": platform, "model": name, "origin": derived_origin("estimated", model.origin)}
        row |= shared | {"model_source_id": model.source_id}
        return Built(1, [FIT.batch([row]), FIT_NODES.batch(node | shared for node in nodes)])


def _previews(lab: Lab) -> dict[Partition, tuple[str, preview.Setting]]:
    configs = lab.settings().section(ToolchainSettings).named_configs()
    pairs = itertools.product(onnx_models(lab), preview.distinct_settings(chosen for _, chosen in configs))
    return {Partition(None, f"{name}-{setting.name}"): (name, setting) for name, setting in pairs}


def _calibration(lab: Lab, model: OnnxModel) -> Path | None:
    files = model.files_in(lab, lab.settings().section(ToolchainSettings).calibration) or model.input_files(lab)
    return files[0] if files else None


class QuantisationPreviews(ComputedAsset):
    name = "quantisation_previews"
    description = f"{PREVIEWS.description} It needs calibration samples in hwassets.toml."
    scheme = PartitionScheme("quantisation", ("config",), "toolchain")
    deps = MODEL_ASSETS
    tables = (PREVIEWS, PREVIEW_LAYERS)
    code_version = str(preview.VERSION)
    prunes = True

    def partitions(self, lab: Lab) -> list[Partition]:
        return list(_previews(lab))

    def default_partitions(self, lab: Lab) -> list[Partition]:
        """A variant has its float32 model's inputs, and no preview."""
        stated = lab.settings().section(ToolchainSettings).calibration
        asked = {
            name
            for name, model in onnx_models(lab).items()
            if name in stated
            or (_calibration(lab, model) and model.row.get("precision") == "float32" and not model.reference)
        }
        return [partition for partition, (model, _) in _previews(lab).items() if model in asked]

    def build_inputs(self, lab: Lab, partition: Partition) -> BuildInputs:
        if partition not in (previews := _previews(lab)):
            return self.built_from(partition)
        stated, model = lab.settings().section(ToolchainSettings), onnx_models(lab)[previews[partition][0]]
        samples = content_version(path) if (path := _calibration(lab, model)) else "none"
        settings = {"calibration": samples, "samples": stated.samples, "target_snr_db": stated.target_snr_db}
        return self.built_from(partition, settings, libraries=library_versions("onnxruntime"), **made_of(model))

    def make(self, lab: Lab, inputs: BuildInputs, folder: Path) -> Built:
        if not inputs.settings:
            raise Unavailable("no ONNX model has this name")
        stated, (name, setting) = lab.settings().section(ToolchainSettings), _previews(lab)[inputs.partition]
        model = onnx_models(lab)[name]
        if not (calibration := _calibration(lab, model)):
            raise Unavailable(
                f'random inputs cannot choose a bit width; set [models] inputs = {{ "{name}" = "FILE.npz" }}'
            )
        with model.opened(lab) as path:
            arguments = (path, calibration, stated.samples, setting)
            row, layers, samples_origin = next(
                run_child("hwassets.toolchain.preview:preview", arguments, _PREVIEW_SECONDS)
            )
        origin = derived_origin("proxy", samples_origin, model.origin)
        shared = {"model": name, "setting": setting.name, "origin": origin}
        legal = platforms_for(dp_bw=f"int{setting.data_bits}", wt_bw=f"int{setting.weight_bits}")
        row |= asdict(setting) | shared | {"model_source_id": model.source_id}
        row |= {"target_snr_db": stated.target_snr_db, "platforms": ", ".join(map(str, legal))}
        tables = [PREVIEWS.batch([row]), PREVIEW_LAYERS.batch(layer | shared for layer in layers)]
        plot = snr_by_layer(layers, stated.target_snr_db, f"{inputs.partition} ({origin})")
        return Built(1, tables, {"snr_by_layer": save(plot, folder / "snr.png")}, note=row["caveat"])
