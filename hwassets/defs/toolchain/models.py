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
from hwassets.defs.imported import onnx_models
from hwassets.defs.models.exporting import OnnxExport
from hwassets.defs.partitions import Family
from hwassets.defs.steps import BuiltStep
from hwassets.lab.builds import Built, Recipe
from hwassets.lab.entries import Cell, Materialized
from hwassets.lab.lab import Lab
from hwassets.lab.provenance import library_versions
from hwassets.lab.stored_rows import rows_of
from hwassets.models.catalog import ONNX_FEED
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
    built = lab.state().cells(OnnxExport.asset)
    return {f"{cell.config}.{Path(_EXPORTED).stem}": one for cell, one in built.items() if _EXPORTED in one.artifacts}


@lru_cache(maxsize=1)  # one reading serves all platforms
def _graph(stored: Path) -> Graph:
    with Content(stored).unpacked() as path:
        graph: Graph = next(run_child("hwassets.toolchain.nodes:read_graph", (model_file(path),), _GRAPH_SECONDS))
    return graph


class ToolchainFit(BuiltStep):
    asset = "toolchain_fit"
    description = FIT.description
    family = Family("toolchain_fit", group_name="toolchain")
    deps = wide_deps = (ONNX_FEED.asset, OnnxExport.asset)
    tables = (FIT, FIT_NODES)
    code_version = str(fit.VERSION)

    def cells(self, lab: Lab) -> list[Cell]:
        return [
            Cell(f"kdp{platform}", name) for name in {**onnx_models(lab), **_exports(lab)} for platform in PLATFORMS
        ]

    def recipe(self, lab: Lab, cell: Cell) -> Recipe:
        return next(iter(self.recipes(lab, [cell])))

    def recipes(self, lab: Lab, cells: Iterable[Cell]) -> Iterable[Recipe]:
        imported, exported = onnx_models(lab), _exports(lab)
        for cell in cells:
            sources = [imported[cell.config].source.source_id] if cell.config in imported else []
            inputs = [exported[cell.config]] if cell.config in exported and not sources else []
            yield Recipe(self.asset, cell, self.code_version, inputs, sources, libraries=library_versions("onnx"))

    def make(self, lab: Lab, recipe: Recipe, folder: Path) -> Built:
        name, platform = recipe.cell.config or "", int((recipe.cell.device or "").removeprefix("kdp"))
        if recipe.sources:
            model = onnx_models(lab)[name]
            path, origin = model.copy(lab), model.origin
        elif recipe.inputs:
            path, origin = (
                lab.store.verified(recipe.inputs[0].artifacts[_EXPORTED]),
                rows_of(lab, recipe.inputs[0], ONNX_MODELS)[0]["origin"],
            )
        else:
            raise Unavailable("no ONNX model has this name")
        row, nodes = fit.fit(_graph(path), platform)
        shared = {"platform": platform, "model": name, "origin": derived_origin("estimated", origin)}
        row |= shared | {"model_source_id": next(iter(recipe.sources), None)}
        return Built(
            1, [(FIT, FIT.from_rows([row])), (FIT_NODES, FIT_NODES.from_rows(node | shared for node in nodes))]
        )


def _previews(lab: Lab) -> dict[Cell, tuple[str, preview.Setting]]:
    settings = preview.distinct_settings(
        chosen for _, chosen in lab.settings().section(ToolchainSettings).named_configs()
    )
    return {Cell(None, f"{name}-{setting.name}"): (name, setting) for name in onnx_models(lab) for setting in settings}


def _calibration(lab: Lab, model: str) -> Path | None:
    path = lab.settings().section(ToolchainSettings).calibration.get(model)
    return lab.paths.root / expand(path) if path else None


class QuantisationPreviews(BuiltStep):
    asset = "quantisation_previews"
    description = f"{PREVIEWS.description} It needs calibration samples in hwassets.toml."
    family = Family("quantisation", ("config",), "toolchain")
    deps = wide_deps = (ONNX_FEED.asset,)
    tables = (PREVIEWS, PREVIEW_LAYERS)
    code_version = str(preview.VERSION)
    prunes = True

    def cells(self, lab: Lab) -> list[Cell]:
        return list(_previews(lab))

    def default_cells(self, lab: Lab) -> list[Cell]:
        return [cell for cell, (model, _) in _previews(lab).items() if _calibration(lab, model)]

    def recipe(self, lab: Lab, cell: Cell) -> Recipe:
        if cell not in (previews := _previews(lab)):
            return Recipe(self.asset, cell, self.code_version)
        stated, model = lab.settings().section(ToolchainSettings), previews[cell][0]
        samples = cached_sha256_of(path) if (path := _calibration(lab, model)) and path.is_file() else "none"
        settings = {"calibration": samples, "samples": str(stated.samples), "target_snr_db": str(stated.target_snr_db)}
        return Recipe(
            self.asset,
            cell,
            self.code_version,
            (),
            [onnx_models(lab)[model].source.source_id],
            settings,
            library_versions("onnxruntime"),
        )

    def make(self, lab: Lab, recipe: Recipe, folder: Path) -> Built:
        if not recipe.sources:
            raise Unavailable("no imported ONNX model has this name")
        stated, (name, setting) = lab.settings().section(ToolchainSettings), _previews(lab)[recipe.cell]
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
        plot = snr_by_layer(layers, stated.target_snr_db, f"{recipe.cell} ({shared['origin']})")
        return Built(1, tables, {"snr_by_layer": save(plot, folder / "snr.png")})
