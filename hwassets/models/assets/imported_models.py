"""The imported ONNX models by name: which are versions or variants of which, and the settings that apply to each."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path, PurePath
from typing import Any

from hwassets.base.content import Content
from hwassets.lab.building.imported_files import ImportedFile, by_name
from hwassets.lab.building.stored_rows import source_rows
from hwassets.lab.lab import Lab
from hwassets.lab.storage.names import given_names
from hwassets.models.readers.naming import without_variant
from hwassets.models.readers.onnx_files import model_file
from hwassets.models.settings import ModelsSettings, listed
from hwassets.models.tables import ONNX_MODELS


@dataclass(frozen=True)
class OnnxModel(ImportedFile):
    name: str
    """The name that it was given, and that its partitions have."""
    arrival: tuple[datetime, datetime]
    """When it was ingested, and when it was written. A model folder keeps these when it gains files."""

    @contextmanager
    def opened(self, lab: Lab) -> Iterator[Path]:
        """Lends the path of its stored .onnx file, beside any external data."""
        with Content(self.copy(lab)).unpacked() as path:
            yield path / self.row["file"] if self.row.get("file") else model_file(path)

    @property
    def own_model(self) -> str:
        """The model that it is a version of if no label says so. All revisions of a repository are one."""
        return str(self.row["name"]) if self.row.get("repository") else self.name

    @property
    def model(self) -> str:
        """The name that its versions share. sql/models/measurements.sql has the same rule."""
        if stated := self.source.labels.get("version_of"):
            return stated + "".join(self.row["name"].partition(":")[1:])
        return self.own_model

    @property
    def setting_names(self) -> list[str]:
        """The names that a setting for it may have, from the widest. A variant follows its float32 model."""
        names = [self.own_model, self.model, self.name]
        wider = [name.partition(":")[0] for name in names] + [without_variant(name) for name in names]
        return [*wider, self.source.labels.get("variant_of", self.name), *names]

    def axes(self, lab: Lab) -> dict[str, list[int]]:
        stated = lab.settings().section(ModelsSettings).axes_of(self.row["name"], *self.setting_names)
        return own_axes(self.row, stated)

    def input_files(self, lab: Lab) -> list[Path]:
        return self.files_in(lab, lab.settings().section(ModelsSettings).inputs)

    def files_in(self, lab: Lab, setting: Mapping[str, str | list[str]]) -> list[Path]:
        """Returns its files from a setting that has files by model."""
        stated = next((setting[name] for name in reversed(self.setting_names) if name in setting), list[str]())
        return [lab.paths.named(path) for path in listed(stated)]


def own_axes(row: Mapping[str, Any], stated: dict[str, list[int]]) -> dict[str, list[int]]:
    """Keeps the axes that this row's model has, so that setting another model's does not build it again."""
    inputs = dict(row["inputs"])
    own = {size for text in inputs.values() for size in text.partition("[")[2].removesuffix("]").split(", ")}
    return {key: sizes for key, sizes in stated.items() if key in own or key.rpartition(":")[0] in inputs}


def onnx_models(lab: Lab) -> dict[str, OnnxModel]:
    """Returns the imported ONNX models, by name."""
    found = [ImportedFile(source, row) for source, row in source_rows(lab, ONNX_MODELS)]
    state, models = lab.state(), {}
    for name, one in by_name(lab, found, given_names(state, ONNX_MODELS.name)).items():
        sources = [one.source, *state.shorter_versions(one.source)]
        models[name] = OnnxModel(one.source, one.row, name, min((s.ingested_at, s.added.modified_at) for s in sources))
    return models


def versions(models: Mapping[str, OnnxModel]) -> dict[str, list[OnnxModel]]:
    """Groups the files by model, oldest first: by the label `version` if all have one, and else by their arrival."""
    groups: dict[str, list[OnnxModel]] = {}
    for one in sorted(models.values(), key=lambda one: one.arrival):
        groups.setdefault(one.model, []).append(one)
    for group in groups.values():
        if all("version" in one.source.labels for one in group):
            group.sort(key=lambda one: _in_natural_order(one.source.labels["version"]))
    return groups


def _in_natural_order(text: str) -> list[Any]:
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"([0-9]+)", text))]


def references(models: Mapping[str, OnnxModel]) -> dict[str, OnnxModel]:
    """Returns each variant's reference: the float32 file beside it whose name is its own without the precision."""

    def family(one: OnnxModel) -> tuple[str, str]:
        place = one.source.added.path if one.row.get("file") else str(PurePath(one.source.added.path).parent)
        return place, without_variant(one.row["name"])

    plain = {
        family(one): one
        for one in sorted(models.values(), key=lambda one: -len(one.row["name"]))
        if one.row.get("precision") == "float32"
    }
    found = {
        name: models.get(stated) if (stated := one.source.labels.get("variant_of")) else plain.get(family(one))
        for name, one in models.items()
    }
    return {name: reference for name, reference in found.items() if reference and reference.name != name}
