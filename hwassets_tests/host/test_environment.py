"""The labels that say where a measurement was made, with real git and fake hardware."""

import json
import os
import socket
import subprocess

import pytest

import hwassets
from hwassets.base.errors import HwassetsError
from hwassets.host.environment import environment_labels, without_overridden
from hwassets.host.git import git
from hwassets.lab.building.builds import BuildInputs, Built, build
from hwassets.lab.building.staleness import Staleness
from hwassets.lab.partitions import Partition
from hwassets.lab.warehouse.publish import publish
from hwassets.spmv.assets.measuring import SpmvRecords
from hwassets.spmv.tables import SPMV_RECORDS
from hwassets_tests.spmv.files import SMALL


def commit_in(folder):
    """Commits the file `solver`, and returns the hash."""
    folder.mkdir(exist_ok=True)
    (folder / "solver").write_text(str(folder))
    script = "git init -q && git add solver && git -c user.name=a -c user.email=a@b commit -qm a && git rev-parse HEAD"
    alone = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    return subprocess.check_output(["sh", "-c", script], cwd=folder, env=alone, text=True).strip()


def only(labels, *names):
    return tuple(labels.get(name) for name in names)


def test_only_a_change_to_a_tracked_file_makes_a_checkout_dirty(tmp_path):
    commit = commit_in(tmp_path)
    (tmp_path / "build").mkdir()
    (tmp_path / "build/untracked").touch()
    assert only(environment_labels(tmp_path / "build"), "commit", "dirty") == (commit, "false")
    (tmp_path / "solver").write_text("edited")
    assert only(environment_labels(tmp_path / "build"), "commit", "dirty") == (commit, "true")


def test_git_follows_the_folder_inside_a_hook_and_neither_writes_nor_runs_a_monitor(tmp_path, monkeypatch):
    clone = tmp_path / "clone"
    commit, _ = commit_in(clone), commit_in(tmp_path / "other")
    with (clone / ".git/config").open("a") as config:
        config.write("[core]\nfsmonitor = touch monitored\n")
    os.utime(clone / "solver", (1, 1))
    index = (clone / ".git/index").read_bytes()
    monkeypatch.setenv("GIT_DIR", str(tmp_path / "other/.git"))
    monkeypatch.setenv("GIT_INDEX_FILE", str(tmp_path / "other/.git/index"))
    assert only(environment_labels(clone), "commit", "dirty") == (commit, "false")
    assert ((clone / ".git/index").read_bytes(), (clone / "monitored").exists()) == (index, False)
    assert git(clone, "cat-file", "--batch-check=%(objectname)", stdin="HEAD\n") == f"{commit}\n"
    with pytest.raises(HwassetsError, match="not allowed"):
        git(clone, "ls-remote", str(tmp_path / "other"))


def test_what_is_unknown_gets_no_label(tmp_path, sysfs, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    git(tmp_path, "init", "unborn")
    commit_in(tmp_path / "clone")
    found = [environment_labels(tmp_path / name) for name in ("", "absent", "unborn")]
    monkeypatch.setenv("PATH", "")
    found.append(environment_labels(tmp_path / "clone"))
    assert [list(labels) for labels in found] == [["host", "cpu", "kernel"]] * 4


def test_the_gpu_is_the_measured_one_or_else_those_that_are_visible(tmp_path, sysfs, nvml, monkeypatch):
    def gpu(runs_on=None):
        return only(environment_labels(tmp_path, runs_on), "gpu", "driver")

    monkeypatch.setattr("hwassets.host.gpus.numbered_uuids", lambda *_: pytest.fail("CUDA was asked"))
    assert gpu() == ("GPU 0, GPU 2, GPU 3 MIG 1g", "580.1")
    assert gpu("cpu") == (None, None)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "1")
    assert gpu() == (None, "580.1")  # only CUDA knows which is second fastest
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "GPU-cc22,GPU-aa00")
    assert [gpu("cuda:1"), gpu("cuda:2")] == [("GPU 0", "580.1"), (None, None)]


def test_amds_gpus_and_the_governor_come_from_sysfs(tmp_path, sysfs, monkeypatch):
    monkeypatch.setattr("hwassets.host.gpus.nvml_handles", list)
    for node in (1, 2):
        sysfs(f"class/kfd/kfd/topology/nodes/{node}", properties="gfx_target_version 90402")
    sysfs("module/amdgpu", version="6.10.5")
    for cpu in os.sched_getaffinity(0):
        sysfs(f"devices/system/cpu/cpu{cpu}/cpufreq", scaling_governor="powersave")
    assert only(environment_labels(tmp_path), "gpu", "driver", "governor") == ("2 x AMD gfx942", "6.10.5", "powersave")


@pytest.mark.parametrize(("commit", "kept"), [("3FA9C1", {"dirty": "true"}), ("77b0e2", {}), ("3", {}), ("", {})])
def test_dirty_stays_only_with_the_checkouts_own_commit(commit, kept):
    assert without_overridden({"commit": "3fa9c1d2", "dirty": "true"}, {"commit": commit}) == kept


def test_measure_takes_the_checkout_before_the_command_and_the_users_labels_win(bench, tmp_path, monkeypatch):
    commit = commit_in(tmp_path / "clone")
    monkeypatch.chdir(tmp_path / "clone")
    printed = bench.cli("measure", "--print", "--label", "host=", "--label", "cpu=mine", "--", "rm", "solver").out
    labels = json.loads(printed.splitlines()[0])["labels"]
    assert only(labels, "commit", "dirty", "host", "cpu") == (commit, "false", None, "mine")


def test_a_record_of_another_origin_was_not_measured_here(bench, tmp_path, monkeypatch):
    commit = commit_in(tmp_path / "clone")
    monkeypatch.chdir(tmp_path / "clone")
    for origin in (None, "estimated"):
        with hwassets.record(bench.root, device="rig", origin=origin) as results:
            results.add(str(origin), 1, "s")
    labels = dict(bench.rows("SELECT subject, labels FROM measurements"))
    assert only(labels["None"], "commit", "dirty", "host") == (commit, "false", socket.gethostname())
    assert not labels["estimated"]


def test_a_builds_commit_is_that_of_the_labs_checkout_unless_its_source_has_one(bench, tmp_path):
    commit = commit_in(tmp_path)
    sources = {}
    for name, labels in {"plain": {}, "labelled": {"commit": "77b0e2", "host": ""}}.items():
        bench.ingest(bench.drop(f"rig/{name}.csv", f"benchmark,value,unit\n{name},1,s\n"), labels=labels)
        [sources[name]] = bench.lab.state().sources.keys() - sources.values()
    for name, source in sources.items():
        inputs = BuildInputs("spmv_records", Partition("cpu", name), "1", sources=[source])
        build(bench.lab, inputs, lambda _: Built(1, [SPMV_RECORDS.batch([{"time_s": 1}])]), accumulates=True)
    publish(bench.lab)
    labels = dict(bench.rows("SELECT config, labels FROM spmv_records"))
    assert only(labels["plain"], "commit", "dirty", "host") == (commit, "false", socket.gethostname())
    assert only(labels["labelled"], "commit", "dirty", "host") == ("77b0e2", None, None)


def test_a_new_commit_makes_no_measurement_out_of_date(bench, tmp_path, sysfs):
    bench.configure("[spmv]\nformats = ['csr']\nbackends = ['scipy']\ndevices = ['cpu']\nmin_time_s = 0.01")
    bench.ingest(bench.drop("small.mtx", SMALL))
    asset = SpmvRecords()
    [partition] = asset.partitions(bench.lab)
    asset.materialize(bench.lab, partition, force=False)
    commit_in(tmp_path)
    assert Staleness(bench.lab, [asset]).why_stale(asset, [partition]) == {}
