"""MLPF's events and checkpoints, by config."""

import json
import shutil
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from pydantic import Field, PositiveInt, ValidationInfo, field_validator

from hwassets.base.content import Content
from hwassets.base.errors import Unavailable, UsageError
from hwassets.base.keys import fingerprint, slug
from hwassets.base.origins import derived_origin
from hwassets.base.settings import Runtime
from hwassets.host.children import Launch, run_child
from hwassets.lab.building.assets import BuildOptions
from hwassets.lab.building.builds import BuildInputs, Built
from hwassets.lab.building.computed_assets import ComputedAsset
from hwassets.lab.building.imported_files import ImportedFile
from hwassets.lab.building.stored_rows import rows_of
from hwassets.lab.intake.launchpad_paths import require_in_reach
from hwassets.lab.lab import Lab
from hwassets.lab.partitions import Partition
from hwassets.lab.storage.locks import file_lock
from hwassets.lab.storage.provenance import library_versions
from hwassets.mlpf import event_sets
from hwassets.mlpf.architecture import DETECTORS
from hwassets.mlpf.assets.configs import config_of, default_configs, mlpf_configs
from hwassets.mlpf.datasets import dataset_files
from hwassets.mlpf.readers.experiments import architecture_of
from hwassets.mlpf.readers.histories import step_rows
from hwassets.mlpf.settings import DataPlan, Detector, MlpfSettings, for_detector
from hwassets.mlpf.tables import MLPF_EVENTS
from hwassets.models.assets.families import BY_CONFIG, required_build
from hwassets.models.plots.config_plots import loss_plot
from hwassets.models.readers.checkpoints import checkpoint_rows
from hwassets.models.tables import CHECKPOINT_TENSORS, CHECKPOINTS, TRAINING_HISTORY
from hwassets.output.plots import save

_FROM_TOML = "By default, as in hwassets.toml."
_TRAINING_VERSION = 1
_NOT_MLPF = "this config is not MLPF; its factory gives its model and events"


class EventsConfig(BuildOptions):
    dataset: str | None = Field(default=None, description=_FROM_TOML)
    detector: Detector | None = Field(default=None, description=_FROM_TOML)
    n_train: PositiveInt | None = Field(default=None, description=_FROM_TOML)
    n_valid: PositiveInt | None = Field(default=None, description=_FROM_TOML)
    n_test: PositiveInt | None = Field(default=None, description=_FROM_TOML)

    @field_validator("dataset")
    @classmethod
    def _is_known(cls, dataset: str | None, info: ValidationInfo) -> str | None:
        if dataset is not None and info.context:
            try:
                _require_known_dataset(info.context, dataset)
            except UsageError as error:
                raise ValueError(str(error)) from error
        return dataset


class TrainingConfig(BuildOptions):
    steps: PositiveInt | None = Field(default=None, description=_FROM_TOML)
    batch_multiplier: PositiveInt | None = Field(default=None, description=_FROM_TOML)
    checkpoint_every: PositiveInt | None = Field(default=None, description=_FROM_TOML)
    train_device: Runtime | None = Field(default=None, description=_FROM_TOML)


class MlpfAsset(ComputedAsset):
    scheme = BY_CONFIG

    def partitions(self, lab: Lab) -> list[Partition]:
        return [Partition(None, name) for name in mlpf_configs(lab)]

    def default_partitions(self, lab: Lab) -> list[Partition]:
        return [Partition(None, name) for name in default_configs(lab)]


class MlpfEvents(MlpfAsset):
    name = "mlpf_events"
    description = f"{MLPF_EVENTS.description} From your data set, or made up by a toy detector."
    tables = (MLPF_EVENTS,)
    code_version = str(event_sets.VERSION)
    options = EventsConfig

    def build_inputs(self, lab: Lab, partition: Partition) -> BuildInputs:
        plan = self._plan(lab, partition)
        settings = asdict(plan) if plan else {}
        if plan and plan.dataset:
            # Hashing a whole data set would take hours. A touched file is read again, and the same events end there.
            files = dataset_files(lab.paths.named(plan.dataset))
            settings["dataset files"] = fingerprint([(f.name, f.stat().st_size, f.stat().st_mtime_ns) for f in files])
        return self.built_from(partition, settings=settings, libraries=library_versions("numpy"))

    def make(self, lab: Lab, inputs: BuildInputs, folder: Path) -> Built:
        plan = self._plan(lab, inputs.partition)
        if plan is None:
            raise Unavailable(_NOT_MLPF)
        rows, note = event_sets.write_event_set(plan, lab.paths.root, folder / "events")
        return Built(rows.num_rows, [(MLPF_EVENTS, rows)], {"events": folder / "events"}, note=note)

    def _plan(self, lab: Lab, partition: Partition) -> DataPlan | None:
        config = config_of(lab, partition)
        if config is None:
            return None
        plan = lab.settings().section(MlpfSettings).plan(partition.config or "", self.overrides).data
        if config.imported is None:
            return plan
        # An imported network is only validated, on events of its own detector.
        copy = config.imported.source.reading.copy
        own = architecture_of(lab.store.path(copy)).dataset if copy and lab.store.has(copy) else plan.detector
        own = own if own in DETECTORS else plan.detector
        fits = DETECTORS[own].features == DETECTORS[plan.detector].features
        return replace(plan, n_train=0, n_valid=0, detector=own, dataset=plan.dataset if fits else None)


class MlpfCheckpoint(MlpfAsset):
    name = "mlpf_checkpoint"
    description = "MLPF's weights for a config: trained here, or the last checkpoint of an imported experiment."
    deps = (MlpfEvents.name,)
    tables = (CHECKPOINTS, CHECKPOINT_TENSORS, TRAINING_HISTORY)
    code_version = str(_TRAINING_VERSION)
    options = TrainingConfig

    def build_inputs(self, lab: Lab, partition: Partition) -> BuildInputs:
        config = config_of(lab, partition)
        if config is None:
            return self.built_from(partition)
        if imported := config.imported:
            chosen = {"checkpoint": imported.row["name"], "origin": imported.origin}
            return self.built_from(partition, sources=[imported.source.source_id], settings=chosen)
        plan = lab.settings().section(MlpfSettings).plan(partition.config or "", self.overrides)
        model = plan.architecture.to_hyperparameters()["model"]
        settings = asdict(plan.training) | model[model["type"]]
        events = lab.state().current_builds(self.deps, partition)
        return self.built_from(partition, builds=events, settings=settings, libraries=library_versions("torch"))

    def make(self, lab: Lab, inputs: BuildInputs, folder: Path) -> Built:
        config = config_of(lab, inputs.partition)
        if config is None:
            raise Unavailable(_NOT_MLPF)
        if config.imported:
            return _adopt(lab, config.imported, folder)
        events = required_build(inputs.builds, MlpfEvents.name)
        # Outside staging, so that it outlives a kill; named for its inputs, so that only the same run resumes.
        key = fingerprint(
            inputs.partition, inputs.code_version, dict(inputs.settings), dict(inputs.libraries), events.data_version
        )
        work = lab.paths.cache / "training" / key
        with file_lock(work.with_suffix(".lock")):
            work.mkdir(exist_ok=True)
            built = self._train(lab, inputs, work, folder)
            shutil.rmtree(work)
        return built

    def _train(self, lab: Lab, inputs: BuildInputs, work: Path, folder: Path) -> Built:
        name, events = inputs.partition.config or "", required_build(inputs.builds, MlpfEvents.name)
        plan = lab.settings().section(MlpfSettings).plan(name, self.overrides)
        about = rows_of(lab, events, MLPF_EVENTS)[0]
        shape = for_detector(plan.architecture, about["detector"])
        origin = derived_origin("measured", about["origin"])
        arguments = (shape, plan.training, lab.store.verified(events.artifacts["events"]), work)
        launch = Launch(environment={"GOMP_SPINCOUNT": "2000"})  # on a busy host, spinning threads slow it tenfold
        for history in run_child("hwassets.mlpf.training:train", arguments, None, launch):
            if isinstance(history, str):
                self.reporter.working(history)
        shared = {"config": name, "origin": origin}
        losses = [row for step, entry in history.items() for row in step_rows(entry, step=int(step), **shared)]
        last = history[str(plan.training.steps)]
        stated = shape.to_hyperparameters() | {"origin": origin, "num_steps": plan.training.steps}
        files = {"hyperparameters.json": _write(folder, stated, {split: last[split]["Total"] for split in last})}
        checkpoints: list[dict[str, object]] = []
        tensors: list[dict[str, object]] = []
        for path in sorted(work.glob("*.pth"), key=lambda path: (len(path.name), path.name)):
            key = f"checkpoints/{path.name}"
            files[key] = Path(shutil.copyfile(path, folder / path.name))
            row, tensors = checkpoint_rows(Content(path), key, shared)  # only the last one's tensors are kept
            checkpoints.append(row | {"exportable": True})
        exports = {f"experiments/training_{slug(name)}/{key}": key for key in files}
        files["loss"] = save(loss_plot(losses, f"{name} ({origin})"), folder / "loss.png")
        tables = zip(self.tables, (checkpoints, tensors, losses), strict=True)
        return Built(len(checkpoints), [table.batch(rows) for table, rows in tables], files, exports)


def _require_known_dataset(lab: Lab, dataset: str) -> None:
    """The launchpad may choose among the data sets of hwassets.toml, or a part of one, but not read just anywhere."""
    settings, path = lab.settings().section(MlpfSettings), lab.paths.named(dataset)
    named = [lab.paths.named(one.dataset) for one in (settings, *settings.configs.values()) if one.dataset]
    advice = "to use it, name it or a folder above it as a `dataset` in hwassets.toml"
    require_in_reach(lab, [path], advice, named)
    require_in_reach(lab, dataset_files(path), advice, named)  # they may be links
    if not dataset_files(path):
        raise UsageError(f"{dataset} holds no ArrayRecord shards and no Parquet files")


def _adopt(lab: Lab, imported: ImportedFile, folder: Path) -> Built:
    """Gives an imported experiment the artifacts of one trained here. Its rows are its source's."""
    experiment, name = imported.copy(lab), imported.row["name"]
    history = rows_of(lab, imported.source.reading, TRAINING_HISTORY)
    totals = [row for row in history if row["metric"] == "Total" and row["step"] == imported.row["step"]]
    stated = architecture_of(experiment).to_hyperparameters() | {"origin": imported.origin}
    files = {"hyperparameters.json": _write(folder, stated, {row["split"]: row["value"] for row in totals})}
    files[name] = Path(shutil.copyfile(experiment / name, folder / "checkpoint.pth"))
    return Built(0, artifacts=files, note=f"not trained here: it is {name} of {imported.source.added.path}")


def _write(folder: Path, stated: dict[str, Any], losses: dict[str, Any]) -> Path:
    path = folder / "hyperparameters.json"
    path.write_text(json.dumps(stated | {f"{split}_loss": losses.get(split) for split in ("train", "valid")}, indent=1))
    return path
