"""How each ONNX model suits Kneron's platforms: its operators, and its bit widths."""

from collections.abc import Iterable
from dataclasses import asdict
from functools import lru_cache
from pathlib import Path

from hwassets.base.children import run_child
from hwassets.base.content import Content
from hwassets.base.errors import Unavailable
from hwassets.base.hashes import cached_sha256_of
from hwassets.base.origins import derived_origin
from hwassets.base.paths import expand
from hwassets.base.plots import save
from hwassets.lab.building.builds import BuildInputs, Built
from hwassets.lab.building.computed_assets import ComputedAsset
from hwassets.lab.lab import Lab
from hwassets.lab.partitions import PartitionScheme
from hwassets.lab.provenance import library_versions
from hwassets.lab.storage.entries import Materialized, Partition
from hwassets.lab.storage.stored_rows import rows_of
from hwassets.models.assets.exporting import OnnxExport
from hwassets.models.assets.files import OnnxModels, onnx_models
from hwassets.models.onnx_files import model_file
from hwassets.models.tables import ONNX_MODELS
from hwassets.toolchain import fit, preview
from hwassets.toolchain.choices import PLATFORMS, platforms_for
from hwassets.toolchain.nodes import Graph
from hwassets.toolchain.plots import snr_by_layer
from hwassets.toolchain.settings import ToolchainSettings
from hwassets.toolchain.tables import FIT, FIT_NODES, PREVIEW_LAYERS, PREVIEWS

_GRAPH_SECONDS, _PREVIEW_SECONDS = 120, 3600
_EXPORTED = "model_math_fp32.onnx"
"""Of a config's ONNX files, the one that the toolchain would be given."""


def _exports(lab: Lab) -> dict[str, Materialized]:
    built = lab.state().partitions(OnnxExport.name)
    return {
        f"{partition.config}.{Path(_EXPORTED).stem}": one
        for partition, one in built.items()
        if _EXPORTED in one.artifacts
    }


@lru_cache(maxsize=1)  # one reading serves all platforms
def _graph(stored: Path) -> Graph:
    with Content(stored).unpacked() as path:
        graph: Graph = next(run_child("hwassets.toolchain.nodes:read_graph", (model_file(path),), _GRAPH_SECONDS))
    return graph


class ToolchainFit(ComputedAsset):
    name = "toolchain_fit"
    scheme = PartitionScheme("toolchain_fit", group_name="toolchain")
    deps = wide_deps = (OnnxModels.name, OnnxExport.name)
    tables = (FIT, FIT_NODES)
    code_version = str(fit.VERSION)

    def partitions(self, lab: Lab) -> list[Partition]:
        return [
            Partition(f"kdp{platform}", name)
            for name in {**onnx_models(lab), **_exports(lab)}
            for platform in PLATFORMS
        ]

    def build_inputs(self, lab: Lab, partition: Partition) -> BuildInputs:
        return next(iter(self.all_build_inputs(lab, [partition])))

    def all_build_inputs(self, lab: Lab, partitions: Iterable[Partition]) -> Iterable[BuildInputs]:
        imported, exported = onnx_models(lab), _exports(lab)
        for partition in partitions:
            sources = [imported[partition.config].source.source_id] if partition.config in imported else []
            inputs = [exported[partition.config]] if partition.config in exported and not sources else []
            yield BuildInputs(
                self.name, partition, self.code_version, inputs, sources, libraries=library_versions("onnx")
            )

    def make(self, lab: Lab, inputs: BuildInputs, folder: Path) -> Built:
        name, platform = inputs.partition.config or "", int((inputs.partition.device or "").removeprefix("kdp"))
        if inputs.sources:
            model = onnx_models(lab)[name]
            path, origin = model.copy(lab), model.origin
        elif inputs.builds:
            path, origin = (
                lab.store.verified(inputs.builds[0].artifacts[_EXPORTED]),
                rows_of(lab, inputs.builds[0], ONNX_MODELS)[0]["origin"],
            )
        else:
            raise Unavailable("no ONNX model has this name")
        row, nodes = fit.fit(_graph(path), platform)
        shared = {"platform": platform, "model": name, "origin": derived_origin("estimated", origin)}
        row |= shared | {"model_source_id": next(iter(inputs.sources), None)}
        return Built(
            1, [(FIT, FIT.from_rows([row])), (FIT_NODES, FIT_NODES.from_rows(node | shared for node in nodes))]
        )


def _previews(lab: Lab) -> dict[Partition, tuple[str, preview.Setting]]:
    settings = preview.distinct_settings(
        chosen for _, chosen in lab.settings().section(ToolchainSettings).named_configs()
    )
    return {
        Partition(None, f"{name}-{setting.name}"): (name, setting) for name in onnx_models(lab) for setting in settings
    }


def _calibration(lab: Lab, model: str) -> Path | None:
    path = lab.settings().section(ToolchainSettings).calibration.get(model)
    return lab.paths.root / expand(path) if path else None


class QuantisationPreviews(ComputedAsset):
    name = "quantisation_previews"
    description = f"{PREVIEWS.description} It needs calibration samples in hwassets.toml."
    scheme = PartitionScheme("quantisation", ("config",), "toolchain")
    deps = wide_deps = (OnnxModels.name,)
    tables = (PREVIEWS, PREVIEW_LAYERS)
    code_version = str(preview.VERSION)
    prunes = True

    def partitions(self, lab: Lab) -> list[Partition]:
        return list(_previews(lab))

    def default_partitions(self, lab: Lab) -> list[Partition]:
        return [partition for partition, (model, _) in _previews(lab).items() if _calibration(lab, model)]

    def build_inputs(self, lab: Lab, partition: Partition) -> BuildInputs:
        if partition not in (previews := _previews(lab)):
            return BuildInputs(self.name, partition, self.code_version)
        stated, model = lab.settings().section(ToolchainSettings), previews[partition][0]
        samples = cached_sha256_of(path) if (path := _calibration(lab, model)) and path.is_file() else "none"
        settings = {"calibration": samples, "samples": str(stated.samples), "target_snr_db": str(stated.target_snr_db)}
        return BuildInputs(
            self.name,
            partition,
            self.code_version,
            (),
            [onnx_models(lab)[model].source.source_id],
            settings,
            library_versions("onnxruntime"),
        )

    def make(self, lab: Lab, inputs: BuildInputs, folder: Path) -> Built:
        if not inputs.sources:
            raise Unavailable("no imported ONNX model has this name")
        stated, (name, setting) = lab.settings().section(ToolchainSettings), _previews(lab)[inputs.partition]
        model, calibration = onnx_models(lab)[name], _calibration(lab, name)
        if calibration is None:
            raise Unavailable(
                f'random inputs cannot choose a bit width; set [toolchain] calibration = {{ "{name}" = "FILE.npz" }}'
            )
        with Content(model.copy(lab)).unpacked() as path:
            arguments = (model_file(path), calibration, stated.samples, setting)
            row, layers, samples_origin = next(
                run_child("hwassets.toolchain.preview:preview", arguments, _PREVIEW_SECONDS)
            )
        shared = {
            "model": name,
            "setting": setting.name,
            "origin": derived_origin("proxy", samples_origin, model.origin),
        }
        legal = platforms_for(dp_bw=f"int{setting.data_bits}", wt_bw=f"int{setting.weight_bits}")
        row |= (
            asdict(setting) | shared | {"target_snr_db": stated.target_snr_db, "platforms": ", ".join(map(str, legal))}
        )
        tables = [
            (PREVIEWS, PREVIEWS.from_rows([row | {"model_source_id": model.source.source_id}])),
            (PREVIEW_LAYERS, PREVIEW_LAYERS.from_rows(layer | shared for layer in layers)),
        ]
        plot = snr_by_layer(layers, stated.target_snr_db, f"{inputs.partition} ({shared['origin']})")
        return Built(1, tables, {"snr_by_layer": save(plot, folder / "snr.png")})
