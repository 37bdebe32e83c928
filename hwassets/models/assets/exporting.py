"""ONNX files by config, for every family of models."""

from dataclasses import replace
from pathlib import Path

from hwassets.base.hashes import content_version
from hwassets.base.keys import slug
from hwassets.base.readers import Batch
from hwassets.host.children import Launch, run_child
from hwassets.lab.building.builds import BuildInputs, Built
from hwassets.lab.building.computed_assets import ComputedAsset
from hwassets.lab.lab import Lab
from hwassets.lab.partitions import Partition
from hwassets.lab.storage.outdated import SOURCE_PATH
from hwassets.lab.storage.provenance import library_versions
from hwassets.models.assets import families
from hwassets.models.assets.files import Checkpoints
from hwassets.models.assets.known_models import EXPORTS, imported_models
from hwassets.models.factories.uses import Uses
from hwassets.models.readers.onnx_files import model_batches
from hwassets.models.running.variants import FLOAT32_FILE
from hwassets.models.settings import ModelsSettings
from hwassets.models.tables import ONNX_MODELS, ONNX_OPERATORS
from hwassets.plugins.catalog import Catalog

_EXPORT = "hwassets.models.validation.export:watched_export"
_EXPORT_VERSION = 4
_FILE, _REVISION = "file ", "revision of "
"""The settings that a build finds by itself start with these."""
OWN_SETTINGS = ("exporter", "opset", "name", SOURCE_PATH)
"""Those of its settings that leave the model as it is."""


class OnnxExport(ComputedAsset):
    name = EXPORTS
    description = "A config's ONNX files, one for each variant, with dynamic batch and length."
    scheme = families.BY_CONFIG
    tables = (ONNX_MODELS, ONNX_OPERATORS)
    code_version = str(_EXPORT_VERSION)

    def __init__(self, catalog: Catalog) -> None:
        super().__init__(catalog)
        self.deps = (*(asset for family in families.families() for asset in family.weight_assets), Checkpoints.name)

    def partitions(self, lab: Lab) -> list[Partition]:
        return [Partition(None, name) for name in (*families.all_configs(lab), *_left_by_their_factory(lab))]

    def default_partitions(self, lab: Lab) -> list[Partition]:
        return [Partition(None, name) for name in (*families.default_configs(lab), *_left_by_their_factory(lab))]

    def about_host(self, lab: Lab) -> list[str]:
        return [line for family in families.families() for line in family.about_settings(lab)]

    def build_inputs(self, lab: Lab, partition: Partition) -> BuildInputs:
        config, models = partition.config or "", lab.settings().section(ModelsSettings)
        if not (family := families.family_of(lab, partition)):
            return self.built_from(partition)
        recipe, last = family.recipe(lab, config), lab.state().current.get((self.name, partition))
        settings: dict[str, object] = {"exporter": recipe.stated.exporter or models.exporter}
        settings["opset"] = recipe.stated.opset or models.opset
        settings["name"] = f"{config}:export" if config in imported_models(lab) else config
        settings |= family.model_settings(lab, config) | found_settings(lab, config)
        settings |= {SOURCE_PATH: recipe.checkpoint.path} if recipe.checkpoint else {}
        return self.built_from(
            partition,
            builds=lab.state().current_builds(family.weight_assets, partition),
            sources=[recipe.checkpoint.source.source_id] if recipe.checkpoint else [],
            settings=settings,
            libraries=library_versions("onnx", "torch", *(last.libraries if last else ())),
        )

    def make(self, lab: Lab, inputs: BuildInputs, folder: Path) -> Built:
        config, family = inputs.partition.config or "", families.required_family(lab, inputs.partition)
        model, exporter = family.model(lab, inputs), inputs.settings["exporter"]
        limit = 5 * lab.settings().section(ModelsSettings).time_limit_s
        arguments = (model.factory, folder, exporter, int(inputs.settings["opset"]))
        *variants, uses = run_child(_EXPORT, arguments, limit, Launch(folder=model.factory.folder))
        files, notes = {}, []
        tables: list[Batch] = []
        for variant, described, fault in variants:
            if fault:
                notes.append(f"{variant.name}: {fault}")
                continue
            path = files[variant.file] = folder / (
                Path(variant.file).stem if described[0]["external_data"] else variant.file
            )
            own: dict[str, str | None] = {"exporter": exporter, "path": f"exports/onnx/{slug(config)}/{path.name}"}
            if variant.file == FLOAT32_FILE:
                own |= _as_a_model(inputs, family.recipe(lab, config))
                notes += _on_warnings(described[0]["export_warnings"])
            tables += model_batches(
                described, {"name": f"{config}.{path.stem}", "config": config, "origin": model.origin}, own
            )
        exports = {f"onnx/{slug(config)}/{path.name}": file for file, path in files.items()}
        return _with_uses(Built(len(files), tables, files, exports, "; ".join(notes) or None), lab, inputs, uses)


def found_settings(lab: Lab, config: str) -> dict[str, str]:
    """Returns what the config's last export found that it used, with each file's hash as it is now."""
    revisions = {name: value for name, value in _last_settings(lab, config).items() if name.startswith(_REVISION)}
    return revisions | {f"{_FILE}{file}": content_version(lab.paths.root / file) for file in found_files(lab, config)}


def found_files(lab: Lab, config: str) -> list[str]:
    return [name.removeprefix(_FILE) for name in _last_settings(lab, config) if name.startswith(_FILE)]


def _last_settings(lab: Lab, config: str) -> dict[str, str]:
    last = lab.state().current.get((EXPORTS, Partition(None, config)))
    return last.settings if last else {}


def _with_uses(built: Built, lab: Lab, inputs: BuildInputs, uses: Uses) -> Built:
    """What the factory used this time takes the place of what it used the last."""
    settings = {name: value for name, value in inputs.settings.items() if not name.startswith((_FILE, _REVISION))}
    root = lab.paths.root.resolve()
    for path, version in uses.files.items():
        if not path.is_relative_to(lab.paths.store):
            settings[f"{_FILE}{path.relative_to(root) if path.is_relative_to(root) else path}"] = version
    settings |= {f"{_REVISION}{repository}": revision for repository, revision in uses.revisions.items()}
    return replace(built, settings=settings, libraries=library_versions("onnx", "torch", *uses.libraries))


def _as_a_model(inputs: BuildInputs, recipe: families.Recipe) -> dict[str, str | None]:
    name = inputs.settings["name"]
    series = recipe.model + name.removeprefix(inputs.partition.config or "")
    return {"model": name, "version_of": series, "checkpoint_source_id": next(iter(inputs.sources), None)}


def _on_warnings(warnings: str | None) -> list[str]:
    first, *others = (warnings or "").split("\n")
    more = f" (and {len(others)} more in onnx_models.export_warnings)" if others else ""
    return [f"the tracer warns at {first}{more}"] if first else []


def _left_by_their_factory(lab: Lab) -> list[str]:
    """Returns the exports whose factory now takes other checkpoints. Building one again empties it."""
    factories, offered = lab.settings().section(ModelsSettings).factories, families.all_configs(lab)
    built = [partition.config or "" for partition, one in lab.state().partitions(EXPORTS).items() if one.rows]
    return [
        name for name in built if name not in offered and any(f"{name}.".startswith(f"{own}.") for own in factories)
    ]
