"""After any sequence of work, Dagster shows of each partition, mart and check what the warehouse has.

Set WEEKS to try more seeds.
"""

import os
import random

import dagster as dg
import pytest

from hwassets.base.keys import slug
from hwassets.definitions import build_definitions
from hwassets.defs.instance.opening import open_instance
from hwassets.lab.building.graph import assets_of
from hwassets.lab.building.staleness import Staleness
from hwassets.lab.querying.checks import check_results
from hwassets.lab.warehouse.publish import published
from hwassets_tests.gemm.ck_files import log, rocminfo
from hwassets_tests.models.onnx_files import one_layer
from hwassets_tests.support.dagster_runs import check_statuses, click, latest, settle, statuses

FOLLOWED = ("gemm_runs", "gemm_training_set", "onnx_models", "pim_compiled", "pim_estimates")
VIEWS = ("sources", "devices", "gemm_best", "model_targets", "pim_latest")


class Week:
    def __init__(self, bench, seed):
        self.bench, self.random, self.n_files = bench, random.Random(seed), 0
        self.change_settings()

    def ingest_a_log(self):
        self.n_files += 1
        device, dtype = self.random.choice("ab"), self.random.choice(["fp16", "fp8"])
        self.bench.drop(f"{device}/rocminfo.txt", rocminfo())
        self.bench.cli("ingest", self.bench.drop(f"{device}/{self.n_files}.log", log(self.n_files, dtype=dtype)))

    def ingest_a_model(self):
        self.n_files += 1
        name = self.random.choice(["first", "second"])  # it may replace an earlier file
        self.bench.cli("ingest", self.bench.drop(f"{name}.onnx", one_layer(self.n_files)))

    def build(self):
        is_above_peak = self.peak == 1 and self.bench.value(
            "SELECT count(*) FROM gemm_runs WHERE device = 'a' AND dtype = 'fp16'"
        )
        self.bench.cli("materialize", "gemm_training_set", "pim_estimates", status=1 if is_above_peak else 0)

    def click(self):
        asset = self.random.choice(FOLLOWED)
        if keys := [key for name, key in statuses(self.bench, [asset])]:
            click(self.bench, [asset], self.random.choice(keys))

    def fail_a_run(self):
        config = {"ops": {"sources": {"config": {"paths": ["inbox/typo"]}}}}
        with open_instance(self.bench.lab) as instance:
            job = build_definitions(self.bench.root).resolve_job_def("ingest")
            assert not job.execute_in_process(config, instance=instance, raise_on_error=False).success

    def launch_a_job(self):
        for (model,) in self.bench.rows("SELECT name FROM model_files ORDER BY ALL LIMIT 1"):
            with open_instance(self.bench.lab) as instance:
                job = build_definitions(self.bench.root).resolve_job_def("model_to_every_target")
                job.execute_in_process(instance=instance, partition_key=model)

    def forget_a_source(self):
        for source in self._one_of("SELECT source_id FROM sources"):
            self.bench.cli("forget", source)

    def forget_a_build(self):
        for build in self._one_of(
            "SELECT materialization_id FROM materializations WHERE is_current AND asset LIKE 'pim%'"
        ):
            self.bench.cli("forget", build)

    def relabel(self):
        for source in self._one_of("SELECT DISTINCT source_id FROM gemm_runs"):
            self.bench.cli("relabel", source, "--device", self.random.choice("abc"))

    def wipe(self):
        with open_instance(self.bench.lab) as instance:
            instance.wipe_assets([dg.AssetKey(name) for name in self.random.sample(FOLLOWED + VIEWS, 2)])

    def change_settings(self):
        stages, self.peak = self.random.choice([1, 2]), self.random.choice([1, 900])
        self.bench.configure(
            f'pim = {{ architectures = ["arch-a"], stages = {stages} }}\n'
            f"devices.a.peak_tflops.fp16 = {self.peak}\n"
            'models = { devices = ["cpu"], benchmark_seconds = 0.01 }'
        )

    def _one_of(self, query):
        found = sorted(self.bench.rows(query))
        return self.random.choice(found) if found else ()


STEPS = [step for name, step in vars(Week).items() if not name.startswith("_")]


def assert_dagster_equals_the_warehouse(bench):
    lab = bench.lab
    assets = {asset.name: asset for asset in assets_of(lab)}
    staleness, shown = Staleness(lab, list(assets.values())), statuses(bench, FOLLOWED + VIEWS)
    current = "SELECT partition, n_rows, materialization_id FROM materializations WHERE is_current AND asset = '{}'"
    with open_instance(lab) as instance:
        for name in FOLLOWED:
            listed = {key: status for (asset, key), status in shown.items() if asset == name}
            builds = {key: (rows, build) for key, rows, build in bench.rows(current.format(name)) if key in listed}
            stale = {
                key for key, (_, build) in builds.items() if staleness.of_build(lab.state().materializations[build])
            }
            assert listed == {
                key: "STALE" if key in stale else "FRESH" if key in builds else "MISSING" for key in listed
            }
            for key, (rows, _) in builds.items():
                assert latest(instance, name, key).metadata["dagster/partition_row_count"].value == rows
            assert latest(instance, name).partition in (None, *builds)
        pairs = bench.rows("SELECT DISTINCT config, device FROM gemm_runs")
        assert {key for name, key in shown if name == "gemm_runs"} == {"|".join(map(slug, pair)) for pair in pairs}
        for name in ("gemm_runs", "pim_estimates", *VIEWS):
            assert latest(instance, name).metadata["dagster/row_count"].value == bench.value(
                f"SELECT count(*) FROM {name}"
            )
    assert {shown[name, None] for name in VIEWS} == {"FRESH"}
    with published(lab) as (database, _):
        results = {check.name: result for check, result in check_results(lab, database).items()}
    judged = {name: "FAILED" if one.finding else "SUCCEEDED" for name, one in results.items() if one.has_subject}
    assert check_statuses(bench) == judged


@pytest.mark.parametrize("seed", range(int(os.environ.get("WEEKS", "2"))))
def test_dagster_equals_the_warehouse_after_each_step_of_a_random_week(bench, seed):
    week = Week(bench, seed)
    for step in (Week.ingest_a_log, Week.ingest_a_model, Week.ingest_a_model, Week.build):
        step(week)
    for step in week.random.sample(STEPS, len(STEPS)):
        print(step.__name__)
        step(week)
        settle(bench)
        assert_dagster_equals_the_warehouse(bench)
