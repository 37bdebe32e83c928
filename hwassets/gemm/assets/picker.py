"""The kernel picker, its scores on held-out shapes, and the shortlist of kernels to ship."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

from hwassets.base.hashes import content_version, sha256_of
from hwassets.base.keys import fingerprint
from hwassets.base.origins import derived_origin
from hwassets.base.readers import Batch
from hwassets.base.tables import Table
from hwassets.gemm.assets.questions import read_sweep
from hwassets.gemm.assets.runs import FromRuns, GemmRuns, device_of
from hwassets.gemm.picker import plots, tables, trained
from hwassets.gemm.picker.scores import held_out_scores
from hwassets.gemm.picker.shortlist import shortlist
from hwassets.gemm.picker.sweep import Sweep
from hwassets.gemm.picker.training import comparable, export, train_picker
from hwassets.gemm.picker.user_tables import read_weights
from hwassets.gemm.settings import GemmSettings
from hwassets.lab.building.assets import Details, Png
from hwassets.lab.building.builds import BuildInputs, Built
from hwassets.lab.folder.sql_files import shipped_sql
from hwassets.lab.lab import Lab
from hwassets.lab.partitions import Partition
from hwassets.lab.storage.entries import Materialized
from hwassets.lab.storage.provenance import library_versions
from hwassets.lab.warehouse.hooks import history_settings
from hwassets.output.row_formats import save_records
from hwassets.plugins.catalog import Catalog


class _FromSweep(FromRuns):
    """Is built on request, and from then on kept up to date."""

    def __init__(self, catalog: Catalog) -> None:
        super().__init__(catalog)
        sql = map(shipped_sql, ("gemm/assets/gemm_sweep", "gemm/marts/gemm_latest"))
        self.code_version = fingerprint(trained.VERSION, *sql)

    def default_partitions(self, lab: Lab) -> list[Partition]:
        built = {partition for name in {self.name, *self.deps[1:]} for partition in lab.state().partitions(name)}
        patterns = _settings(lab).pickers
        return [
            one
            for one in (self.partitions(lab) if built or patterns else ())
            if one in built or any(fnmatchcase(f"{one.device}/{one.config}", pattern) for pattern in patterns)
        ]

    def is_idle(self, lab: Lab) -> bool:
        return True

    def build_inputs(self, lab: Lab, partition: Partition) -> BuildInputs:
        builds = lab.state().current_builds(self.deps, partition)
        return self.built_from(partition, builds=builds, settings=history_settings(lab))

    def sweep(self, lab: Lab, inputs: BuildInputs) -> Sweep:
        with self.warehouse(lab, inputs) as database:
            return read_sweep(database, *inputs.partition)

    def export_path(self, inputs: BuildInputs) -> str:
        return f"{self.name}/{inputs.partition.path}"


class _Trained(_FromSweep):
    def build_inputs(self, lab: Lab, partition: Partition) -> BuildInputs:
        inputs, stated = super().build_inputs(lab, partition), lab.settings().devices.get(partition.device or "")
        units = (stated and stated.compute_units) or device_of(lab, partition).get("hw_num_cus")
        settings = {**inputs.settings, "seed": str(_settings(lab).seed), "compute_units": str(units or "")}
        return replace(inputs, settings=settings, libraries=library_versions("lightgbm"))

    @staticmethod
    def units_and_seed(inputs: BuildInputs) -> tuple[int | None, int]:
        return int(inputs.settings["compute_units"] or 0) or None, int(inputs.settings["seed"])


class GemmPicker(_Trained):
    name = "gemm_picker"
    tables = (tables.PICKER,)

    def make(self, lab: Lab, inputs: BuildInputs, folder: Path) -> Built:
        sweep, (units, seed) = self.sweep(lab, inputs), self.units_and_seed(inputs)
        picker, used = train_picker(sweep, units, seed), comparable(sweep)
        row = {
            "dtype": sweep.dtype,
            "layout": sweep.layout,
            "n_shapes": len(used.shapes),
            "n_kernels": len(sweep.kernels),
            "n_results": len(used.tflops),
            "seed": seed,
            "trained_on": sweep.origin,
            "origin": derived_origin("estimated", sweep.origin),
        }
        files = {"picker": picker.save(folder / "picker.npz")}
        files["export"] = export(picker, inputs.partition._asdict() | row, folder / "export")
        row |= {"compute_units": units, "version": trained.VERSION, "sha256": sha256_of(files["picker"])}
        note = "the device's compute units are unknown, so it cannot count waves; set devices.NAME.compute_units"
        batch = _batch(tables.PICKER, [row], inputs)
        return Built(1, [batch], files, {self.export_path(inputs): "export"}, None if units else note)


class GemmPickerScores(_Trained):
    name = "gemm_picker_scores"
    deps = (GemmRuns.name, GemmPicker.name)
    tables = (tables.SCORES, tables.HELD_OUT_PICKS)

    def make(self, lab: Lab, inputs: BuildInputs, folder: Path) -> Built:
        sweep = self.sweep(lab, inputs)
        scores = held_out_scores(sweep, *self.units_and_seed(inputs))
        batches = [_batch(*pair, inputs, origin=sweep.origin) for pair in zip(self.tables, scores, strict=True)]
        plot = plots.plot_scores(scores.picks, f"{inputs.partition} ({sweep.origin})", folder / "scores.png")
        unbeaten = " or ".join(one["method"] for one in scores.methods[1:] if one["picker_gain"] <= 0)
        exports, note = {f"{self.export_path(inputs)}.png": "scores"}, f"the picker does not beat {unbeaten}"
        return Built(len(scores.methods), batches, {"scores": plot}, exports, note if unbeaten else None)

    def details(self, lab: Lab, built: Materialized) -> Details:
        return {"scores": Png(lab.store.path(built.artifacts["scores"]).read_bytes())}


class GemmShortlist(_FromSweep):
    name = "gemm_shortlist"
    tables = (tables.SHORTLIST, tables.SHORTLIST_SHAPES)

    def build_inputs(self, lab: Lab, partition: Partition) -> BuildInputs:
        inputs, path = super().build_inputs(lab, partition), _weights_file(lab)
        weights = "" if path is None else content_version(path)
        settings = {"shortlist_count": str(_settings(lab).shortlist_count), "shortlist_weights": weights}
        return replace(inputs, settings={**inputs.settings, **settings})

    def make(self, lab: Lab, inputs: BuildInputs, folder: Path) -> Built:
        sweep, path, remarks = self.sweep(lab, inputs), _weights_file(lab), list[str]()
        wanted = read_weights(path, sweep.dtype, sweep.layout, remarks.append) if path else None
        chosen = shortlist(sweep, int(inputs.settings["shortlist_count"]), wanted)
        files = {form: save_records(chosen.shapes, form, folder / f"shapes.{form}") for form in ("csv", "json")}
        title = f"{inputs.partition} ({chosen.kernels[0]['origin']})"
        files["png"] = plots.plot_coverage(chosen.kernels, title, folder / "coverage.png")
        return Built(
            len(chosen.kernels),
            [_batch(tables.SHORTLIST, chosen.kernels, inputs), _batch(tables.SHORTLIST_SHAPES, chosen.shapes, inputs)],
            files,
            {f"{self.export_path(inputs)}.{form}": form for form in files},
            "; ".join(remarks + chosen.remarks) or None,
        )

    def details(self, lab: Lab, built: Materialized) -> Details:
        return {"coverage": Png(lab.store.path(built.artifacts["png"]).read_bytes())}


def _settings(lab: Lab) -> GemmSettings:
    return lab.settings().section(GemmSettings)


def _weights_file(lab: Lab) -> Path | None:
    name = _settings(lab).shortlist_weights
    return lab.paths.named(name) if name else None


def _batch(table: Table, rows: Iterable[Mapping[str, object]], inputs: BuildInputs, **shared: object) -> Batch:
    return table.batch({**inputs.partition._asdict(), **shared, **row} for row in rows)
