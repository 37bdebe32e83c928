"""The lab's ONNX models by name: which are versions or variants of which, and the settings that apply to each.

A model is a file that was imported, the float32 file of an export, or a variant that was made here.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any, TypeVar

from hwassets.base.content import Content
from hwassets.lab.building.imported_files import ImportedFile, by_name
from hwassets.lab.building.stored_rows import rows_of, source_rows
from hwassets.lab.lab import Lab
from hwassets.lab.storage.entries import Materialized
from hwassets.lab.storage.names import given_names
from hwassets.lab.storage.sources import Source
from hwassets.models.assets import families
from hwassets.models.assets.checkpoint_versions import Place
from hwassets.models.assets.files import OnnxModels
from hwassets.models.assets.remembering import until_the_lab_changes
from hwassets.models.graphs.samples import Calibration
from hwassets.models.readers.naming import without_variant
from hwassets.models.readers.onnx_files import model_file
from hwassets.models.running.variants import FLOAT32_FILE
from hwassets.models.settings import ModelsSettings, as_list
from hwassets.models.tables import ONNX_MODELS

EXPORTS, VARIANTS = "onnx_export", "onnx_variants"
MODEL_ASSETS = (OnnxModels.name, EXPORTS, VARIANTS)
"""The assets that models come from."""

T = TypeVar("T")


@dataclass(frozen=True)
class OnnxModel:
    name: str
    """The name that it was given, and that its partitions have."""
    row: dict[str, Any]
    owner: Source | Materialized
    origin: str
    labels: Mapping[str, str]
    place: Place
    reference: "OnnxModel | None" = None
    """The model that it was made from here, as a variant."""

    @property
    def source_id(self) -> str | None:
        return self.owner.source_id if isinstance(self.owner, Source) else None

    @contextmanager
    def opened(self, lab: Lab) -> Iterator[Path]:
        """Lends the path of its stored .onnx file, beside any external data."""
        if isinstance(self.owner, Source):
            copy = ImportedFile(self.owner, self.row).copy(lab)
        else:
            copy = lab.store.verified(self.owner.artifacts["model" if self.reference else FLOAT32_FILE])
        with Content(copy).unpacked() as path:
            yield path / self.row["file"] if self.row.get("file") else model_file(path)

    @property
    def stated_series(self) -> str | None:
        """The name that it shares with all revisions of its repository, or with all checkpoints of its factory."""
        return self.row["name"] if self.row.get("repository") else self.row.get("version_of")

    @property
    def own_model(self) -> str:
        """The model that it is a version of if no label says so."""
        return self.stated_series or self.name

    @property
    def model(self) -> str:
        """The name that its versions share. sql/models/measurements.sql has the same rule."""
        if stated := self.labels.get("version_of"):
            return stated + "".join(self.row["name"].partition(":")[1:])
        return self.own_model

    @property
    def setting_names(self) -> list[str]:
        """The names that a setting for it may have, from the widest. A variant follows its float32 model."""
        names = [self.own_model, self.model, self.name]
        if self.reference:
            return [*self.reference.setting_names, *names]
        wider = [name.partition(":")[0] for name in names] + [without_variant(name) for name in names]
        return [*wider, self.labels.get("variant_of", self.name), *names]

    def setting(self, by_model: Mapping[str, T]) -> T | None:
        return next((by_model[name] for name in reversed(self.setting_names) if name in by_model), None)

    def files_in(self, lab: Lab, by_model: Mapping[str, str | list[str]]) -> list[Path]:
        return [lab.paths.named(path) for path in as_list(self.setting(by_model) or list[str]())]

    def input_files(self, lab: Lab) -> list[Path]:
        return self.files_in(lab, lab.settings().section(ModelsSettings).inputs)

    def axes(self, lab: Lab) -> dict[str, list[int]]:
        """Returns only the axes that it has, so that setting another model's does not build it again.

        An export that has no inputs gets the sizes that it was traced at.
        """
        traced = [] if self.input_files(lab) else (self.reference or self).row.get("traced_axes") or []
        stated = {axis: [int(size)] for axis, size in traced}
        stated |= lab.settings().section(ModelsSettings).axes_of(self.row["name"], *self.setting_names)
        inputs = dict(self.row["inputs"])
        own = {size for text in inputs.values() for size in text.partition("[")[2].removesuffix("]").split(", ")}
        return {key: sizes for key, sizes in stated.items() if key in own or key.rpartition(":")[0] in inputs}

    def wanted_variants(self, lab: Lab) -> Sequence[str]:
        stated = lab.settings().section(ModelsSettings)
        own = self.setting(stated.variants_for)
        return stated.variants if own is None else own

    def calibration(self, lab: Lab) -> Calibration | None:
        """Without a file of its own, a static int8 variant takes some of the model's inputs."""
        stated = lab.settings().section(ModelsSettings)
        if own := self.files_in(lab, stated.calibration):
            return Calibration(own[0], stated.calibration_samples, is_test_set=False)
        inputs = self.input_files(lab) if "int8_static" in self.wanted_variants(lab) else []
        return Calibration(inputs[0], stated.calibration_samples, is_test_set=True) if inputs else None


def made_of(*models: OnnxModel | None) -> dict[str, Any]:
    """Returns the `sources` and `builds` of a build that reads these models."""
    owners = [model.owner for model in models if model]
    return {
        "sources": list(dict.fromkeys(owner.source_id for owner in owners if isinstance(owner, Source))),
        "builds": [owner for owner in owners if isinstance(owner, Materialized)],
    }


@until_the_lab_changes
def onnx_models(lab: Lab) -> dict[str, OnnxModel]:
    """Returns all models by name. An imported file keeps its name against one that was made here."""
    models, state = dict(imported_models(lab)), lab.state()
    checkpoints = families.checkpoints(lab)
    for built, row in _model_rows(lab, EXPORTS):
        labels = {key: value for source in state.sources_read(built) for key, value in source.labels.items()}
        checkpoint = checkpoints.get(built.partition.config or "")
        place = checkpoint.place if checkpoint else Place(built.at)
        models.setdefault(row["name"], OnnxModel(row["name"], row, built, row["origin"], labels, place))
    for built, row in _model_rows(lab, VARIANTS):
        name = built.partition.config or ""  # not its row's, since `import` may have renamed it with its reference
        if reference := models.get(name.rpartition(":")[0]):
            models.setdefault(
                name, OnnxModel(name, row, built, row["origin"], reference.labels, reference.place, reference)
            )
    return models


def _model_rows(lab: Lab, asset: str) -> Iterator[tuple[Materialized, dict[str, Any]]]:
    for built in lab.state().partitions(asset).values():
        yield from (
            (built, row | {"name": row["model"]}) for row in rows_of(lab, built, ONNX_MODELS) if row.get("model")
        )


@until_the_lab_changes
def imported_models(lab: Lab) -> dict[str, OnnxModel]:
    found = [ImportedFile(source, row) for source, row in source_rows(lab, ONNX_MODELS)]
    state, models = lab.state(), {}
    for name, one in by_name(lab, found, given_names(state, ONNX_MODELS.name)).items():
        # A model folder keeps its times when it gains files.
        arrived, written = min(
            (s.ingested_at, s.added.modified_at) for s in (one.source, *state.shorter_versions(one.source))
        )
        models[name] = OnnxModel(
            name, one.row, one.source, one.origin, one.source.labels, Place(arrived, written=(written,))
        )
    return models


def versions(models: Mapping[str, OnnxModel]) -> dict[str, list[OnnxModel]]:
    """Groups the files by model, oldest first: by the label `version` if all have one, and else by their place."""
    groups: dict[str, list[OnnxModel]] = {}
    for one in sorted(models.values(), key=lambda one: one.place):
        groups.setdefault(one.model, []).append(one)
    for group in groups.values():
        if all("version" in one.labels for one in group):
            group.sort(key=lambda one: _in_natural_order(one.labels["version"]))
    return groups


def _in_natural_order(text: str) -> list[Any]:
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"([0-9]+)", text))]


def references(models: Mapping[str, OnnxModel]) -> dict[str, OnnxModel]:
    """Returns each variant's reference.

    That of an imported one is the float32 file beside it whose name is its own without the precision.
    """

    def family(one: OnnxModel) -> tuple[str, str]:
        if not isinstance(one.owner, Source):
            return "", one.name
        path = one.owner.added.path
        return path if one.row.get("file") else str(PurePath(path).parent), without_variant(one.row["name"])

    def reference_of(one: OnnxModel) -> OnnxModel | None:
        stated = one.labels.get("variant_of")
        return one.reference or (models.get(stated) if stated else plain.get(family(one)))

    plain = {
        family(one): one
        for one in sorted(models.values(), key=lambda one: -len(one.row["name"]))
        if one.row.get("precision") == "float32"
    }
    return {name: found for name, one in models.items() if (found := reference_of(one)) and found.name != name}
