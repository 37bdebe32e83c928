"""`hwassets why`, from the files to its sentences."""

import json
import shlex
import time

import pytest
import torch

from hwassets.regressions.why import clocks, times
from hwassets.regressions.why.profiles import Entry, Profile, paired
from hwassets.regressions.why.time_sentences import time_sentences
from hwassets_tests.profiles import tool_output as made
from hwassets_tests.results.tool_output import perf_stat
from hwassets_tests.support.bench import shared_lab


def why(bench, *sides):
    return json.loads(bench.cli("why", *sides, "--format", "json").out)


def drop_run(bench, name, files, labels="", day=1):
    description = f'run = "{name}"\ntime = 2026-03-{day:02}T02:00:00Z\n{labels}\n'
    for file, content in (files | {"hwassets-run.toml": description}).items():
        bench.drop(f"rig/{name}/{file}", content)


class Napping(torch.nn.ReLU):
    def forward(self, values):
        time.sleep(0.02)
        return super().forward(values)


def test_with_real_traces_it_names_the_layer_that_was_made_slower(bench):
    def model(pool=1, activation=torch.nn.ReLU):
        layers = (
            torch.nn.Conv2d(3, 8, 3),
            activation(),
            torch.nn.AvgPool2d(pool, 1, pool // 2),
            torch.nn.Conv2d(8, 2, 1),
        )
        return torch.nn.Sequential(*layers)

    images = torch.ones(8, 3, 64, 64)
    for name, network, steps in (("before", model(), 3), ("pool", model(41), 5), ("python", model(1, Napping), 4)):
        schedule = torch.profiler.schedule(wait=0, warmup=1, active=steps, repeat=1) if name != "pool" else None
        with torch.no_grad(), torch.profiler.profile(schedule=schedule) as profiler:
            for _ in range(steps + 1):
                network(images)
                profiler.step()
        profiler.export_chrome_trace(str(bench.drop(f"rig/{name}.json", "")))
    bench.ingest()
    assert why(bench, "before.json", "pool.json")["differences"][0].startswith("aten::avg_pool2d accounts for ")
    assert "saved" in why(bench, "pool.json", "before.json")["differences"][0]
    assert why(bench, "before.json", "python.json")["differences"][0].startswith("(outside any operator) accounts for")


@shared_lab
def gpu_runs(bench):
    kernels = {"mm": 400, "softmax": 100, "relu": 50}
    cool, hot = made.nvidia_smi(), made.nvidia_smi(1320, made.POWER_CAP)
    runs = {
        "base": (1.5, kernels, cool, "550"),
        "hot": (2.2, kernels | {"mm": 600, "softmax": 140}, hot, "550"),
        "code": (3.0, {"mm": 400, "softmax_slow": 700, "relu": 50}, made.nvidia_smi(1800, made.POWER_CAP), "560"),
    }
    for day, (name, (seconds, own, log, driver)) in enumerate(runs.items(), 1):
        results = perf_stat(f"{seconds:.9f}", "18,000,000" if name == "code" else "9,000,000")
        files = {"perf.txt": results, "trace.json": made.trace(day + 1, **own), "gpu.csv": log}
        drop_run(bench, name, files, f'labels = {{ driver = "{driver}" }}', day)
    bench.ingest()


def test_with_throttled_clocks_and_the_same_kernels_it_names_the_clocks(gpu_runs):
    said = why(gpu_runs, "base", "hot")
    assert said["headline"].startswith("hot against base: ./solve --token=*** is 47% slower on rig, 1.5 s -> 2.2 s")
    assert said["differences"][0] == (
        "The clocks of gpu 0 fell, which can make its work up to 1.5 times as slow: clock 1,980 -> 1,320 MHz; "
        "throttled in 0% -> 100% of its busy samples, by sw_power_cap."
    )
    assert (said["differences"][-1], said["lacking"]) == ("The environment is the same in driver.", [])


def test_a_kernel_that_slows_more_than_the_clocks_comes_first_with_what_came_went_and_moved(gpu_runs):
    said = why(gpu_runs, "base", "code")
    assert said["differences"][:3] == [
        "aten::softmax accounts for all of the extra 600 µs a step on the GPU (550 µs -> 1.15 ms): 100 µs -> 700 µs, "
        "most of it in softmax_slow_kernel.",
        "New on the GPU: softmax_slow_kernel (700 µs).",
        "Gone on the GPU: softmax_kernel (100 µs).",
    ]
    assert "cpu_core/instructions/ 9,000,000 -> 18,000,000" in " ".join(said["differences"])
    assert said["environment"] == {"driver": ["550", "560"]}
    assert "\\*\\*\\*" in gpu_runs.cli("why", "base", "code", "--format", "markdown").out


def test_a_throttled_run_has_its_energy_and_a_caveat(gpu_runs):
    caveat = "gpu 0 was throttled in 100% of its busy samples, by sw_power_cap"
    assert f"Caveat on 1 pair: {caveat}" in gpu_runs.cli("compare", "base", "hot").out
    assert gpu_runs.sql("latest_benchmarks")[-1]["remark"] == caveat
    energies = "SELECT metric, round(value) FROM measurements WHERE run_id = 'hot' AND unit = 'J' ORDER BY ALL"
    assert gpu_runs.rows(energies) == [("energy", 9000), ("energy_above_idle", 6000)]


def test_a_finding_says_what_to_record_and_is_explained_by_profiles_that_are_taken_days_later(bench):
    for day in range(1, 10):
        results = f"benchmark,value,unit\nstep,{(100 if day < 7 else 150) + day % 2},ms\n"
        drop_run(bench, f"night-{day}", {"results.csv": results}, f'commit = "{day:040x}"', day)
    bench.ingest()
    [finding] = json.loads(bench.cli("changes", "--format", "json").out)
    said = why(bench, finding["change_id"])
    assert (said["headline"], said["a"], said["b"]) == (finding["text"], "night-6", "night-7")
    good, bad = said["lacking"][0].split("ingest it with ")[1].split("`")[1::2]
    for name, flags, gemm_ns, hit_rate in (("good", good, 1000, "80.5"), ("bad", bad, 4000, "20.0")):
        profile = bench.drop(f"{name}/kernels.csv", made.nsys(10 if name == "good" else 30, gemm=gemm_ns, copy=500))
        counters = bench.drop(f"{name}/ncu.csv", made.ncu(("9", "us"), hit_rate=hit_rate))
        bench.cli("ingest", profile, counters, *shlex.split(flags))
    said = why(bench, finding["change_id"])
    assert said["differences"][:2] == [
        "gemm(float *, int) accounts for all of the extra 30 µs on the GPU (15 µs -> 45 µs): 10 µs -> 40 µs.",
        "Counters of gemm(float *, int) that moved: L2 Hit Rate [%] 80.5 -> 20.",
    ]
    assert "3 times the calls" in said["remarks"][1]
    assert json.loads(bench.cli("changes", "--format", "json").out) == [finding]
    assert "no change has the id" in bench.cli("why", "00000000", status=2).err


def test_profiles_and_clocks_that_went_the_other_way_are_not_given_as_the_cause(bench):
    for day, (name, seconds, gemm_ns, clock) in enumerate((("a", "1.0", 1000, 1500), ("b", "2.0", 900, 1980)), 1):
        files = {"perf.txt": perf_stat(seconds), "p.csv": made.nsys(gemm=gemm_ns), "gpu.csv": made.nvidia_smi(clock)}
        drop_run(bench, name, files, day=day)
    bench.ingest()
    said = why(bench, "a", "b")
    assert said["differences"][0].startswith("What was recorded does not show most of that change")
    assert said["remarks"][1].startswith("Two profiles of the same code can differ this much")


def test_a_profile_of_another_device_or_of_both_sides_explains_nothing(bench):
    for name, seconds in (("a", "1.0"), ("b", "2.0")):
        bench.ingest(bench.drop(f"rig/{name}.txt", perf_stat(seconds)), run="night")
    bench.ingest(bench.drop("other/p.csv", made.nsys(gemm=1)), run="night")
    assert why(bench, "a.txt", "b.txt")["lacking"][0].startswith("There is no profile of night")
    bench.ingest(bench.drop("rig/p.csv", made.nsys(gemm=2)), run="night")
    assert why(bench, "a.txt", "b.txt")["lacking"][0].startswith("Both sides have the same profile")


def profile(parts, path="trace.json", kind="operator"):
    """Each part is a name, or a kernel and its operator, with its calls and time."""
    named = {(name, None) if isinstance(name, str) else name: figures for name, figures in parts.items()}
    return Profile(
        path, [Entry("pytorch", "", kind, *name, ms, calls, False, None) for name, (calls, ms) in named.items()]
    )


def first_sentence(a, b, subject=""):
    return next(time_sentences(times.compared(paired(a, b), subject, 1)[0]))


LAYERS = {"mm": (30, 90), "t": (30, 1), "view": (60, 1), "relu": (20, 8)}


@pytest.mark.parametrize(
    ("other", "start"),
    [
        ({"mm": (90, 270), "t": (90, 3), "view": (180, 3), "relu": (20, 8)}, "mm accounts for 98% of the extra 184 ms"),
        (
            {name: (3 * calls, 3 * ms) for name, (calls, ms) in LAYERS.items()},
            "The time in operators is about the same",
        ),
        ({name: (calls, 2 * ms) for name, (calls, ms) in LAYERS.items()}, "No one part accounts for the extra 100 ms"),
        (LAYERS | {"mm": (30, 180)}, "mm accounts for all of the extra 90 ms"),
        (LAYERS | {"sort": (1, 50)}, "sort accounts for all of the extra 50 ms"),
    ],
)
def test_more_calls_of_one_layer_are_a_cause_and_a_longer_profile_is_none(other, start):
    assert first_sentence([profile(LAYERS)], [profile(other)]).startswith(start)


def test_a_runs_profiles_are_paired_by_content_and_name_and_never_averaged():
    before = [profile(LAYERS, f"a/{name}.json") for name in ("bert", "resnet", "vit")]
    after = [
        profile(LAYERS | {"mm": (30, ms)}, f"b/{name}.json")
        for name, ms in (("vit", 390), ("resnet", 190), ("bert", 10))
    ]
    assert "extra 100 ms" in first_sentence(before, after, "resnet batch=8")
    assert "extra 300 ms" in first_sentence(before, after)
    others = [profile({"sort": (1, 5)}, "a/2.json"), profile(LAYERS, "a/1.json")]
    assert [pair.a.path for pair in paired(others, [profile(LAYERS, "b/2.json")])] == ["a/1.json"]


def test_a_kernel_that_only_passed_to_another_operator_is_no_cause():
    before = profile({("gemm", "mm"): (1, 200), ("max", "relu"): (1, 50)}, kind="kernel")
    after = profile({("gemm", "addmm"): (1, 200), ("max", "relu"): (1, 100)}, kind="kernel")
    assert first_sentence([before], [after]).startswith("relu accounts for all of the extra 50 ms")


def test_of_several_gpus_each_is_set_against_itself():
    def gpus(*rates):
        return [clocks.State("gpu", f"gpu {n}", 400, rate, None, None, 98, 0, None) for n, rate in enumerate(rates)]

    [found] = clocks.compared(gpus(1400, 1980), gpus(1400, 1500))
    assert (found.sensor, found.slowdown) == ("gpu 1", 1.32)
    assert not clocks.compared(gpus(1980), gpus(1980, 1400))[0].have_moved
