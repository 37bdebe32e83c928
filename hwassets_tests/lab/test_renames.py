"""Renaming a device or a subject, and what follows it."""

import pytest

from hwassets.base.errors import UsageError
from hwassets.lab.exchange.exporting import Filters, export
from hwassets.lab.exchange.importing import import_archive
from hwassets.lab.intake.corrections import relabel
from hwassets.lab.intake.renaming import rename, undo
from hwassets.lab.storage.entries import Assertions
from hwassets.lab.upkeep.rebuild import rebuild
from hwassets.lab.upkeep.repair import repair
from hwassets.lab.warehouse.publish import publish
from hwassets.regressions.acceptance import accept
from hwassets_tests.regressions.histories import load, steady
from hwassets_tests.regressions.nights import night

SERIES = "SELECT device, subject, count(*) FROM benchmark_results GROUP BY ALL ORDER BY ALL"
STATES = "SELECT device, subject, state FROM changes ORDER BY ALL"
TOKENS = "SELECT owner, token FROM publishing.loaded"


def results(bench, name, *rows):
    """Each row is `device,benchmark,size`, and the file is one run."""
    lines = "".join(f"{row},1,s,{name}\n" for row in rows)
    bench.ingest(bench.drop(f"{name}.csv", f"device,benchmark,size,value,unit,run\n{lines}"))


def renamed(bench, kind, old, new):
    rename(bench.lab, kind, old, new)
    publish(bench.lab)


def slowed(nights=20):
    values = steady(nights, 2)
    values[10:] *= 1.4
    return values


def test_a_device_takes_its_acceptances_rules_and_later_files_along_also_to_another_lab(bench, tmp_path):
    bench.configure('[[regressions.rule]]\ndevice = "r?g"\nsubject = "b1"\nignore = true')
    load(bench, slowed(), device="rig")
    accept(bench.lab, None, "on purpose")
    assert "renamed the device rig to epyc" in bench.cli("rename", "device", "rig", "epyc").out
    renamed(bench, "subject", "b0", "it's 100%")
    renamed(bench, "subject", "b1", "b*")
    load(bench, slowed(22)[20:], 20, device="rig")
    assert bench.rows(SERIES) == [("epyc", "b*", 22), ("epyc", "it's 100%", 22)]
    assert bench.rows("SELECT device FROM devices UNION SELECT device FROM sources") == [("epyc",)]
    assert bench.rows(STATES) == [("epyc", "it's 100%", "accepted")]
    rebuild(bench.lab)
    export(bench.lab, Filters(devices=("epyc",)), tmp_path / "all.tar")
    import_archive((other := bench.beside()).lab, tmp_path / "all.tar")
    publish(other.lab)
    assert other.rows(SERIES) == bench.rows(SERIES)
    assert ("epyc", "it's 100%", "accepted") in other.rows(STATES)


def test_an_import_does_not_rename_the_labs_own_results(bench, tmp_path):
    results(bench, "theirs", "cpu,fft,")
    renamed(bench, "device", "cpu", "epyc")
    export(bench.lab, Filters(), tmp_path / "all.tar")
    results(other := bench.beside(), "ours", "cpu,fft,")
    assert "results of its own" in import_archive(other.lab, tmp_path / "all.tar").warnings[0]
    publish(other.lab)
    assert other.rows(SERIES) == [("cpu", "fft", 1), ("epyc", "fft", 1)]


def test_a_name_carries_its_parameters_and_only_the_files_that_have_it_are_loaded_again(bench):
    bench.configure('[[regressions.rule]]\nsubject = "f?t size=6*"\nignore = true')
    results(bench, "first", "a,fft,64", "b,fft,128", "a,fft large,")
    results(bench, "second", "a,dft,64")
    before = set(bench.rows(TOKENS))
    renamed(bench, "subject", "fft", "dft")
    assert len(before - set(bench.rows(TOKENS))) == 1
    assert bench.rows("SELECT subject FROM regression_rules ORDER BY ALL") == [("dft size=6%",), ("f_t size=6%",)]
    renamed(bench, "device", "b", "c")
    assert bench.rows(SERIES) == [("a", "dft size=64", 2), ("a", "fft large", 1), ("c", "dft size=128", 1)]


def test_renaming_back_keeps_one_history_and_undoing_parts_it_again(bench):
    results(bench, "first", "a,x,")
    results(bench, "second", "a,y,")
    renamed(bench, "subject", "x", "y")
    renamed(bench, "subject", "y", "z")
    renamed(bench, "subject", "z", "x")
    assert bench.rows(SERIES) == [("a", "x", 2)]
    for old in "xyz":
        undo(bench.lab, "subject", old)
    publish(bench.lab)
    assert bench.rows(SERIES) == [("a", "x", 1), ("a", "y", 1)]


def test_a_rename_that_would_lose_or_mix_something_is_refused(bench):
    bench.configure('[devices.b]\nkind = "cpu"')
    results(bench, "first", "a,fft,64", "a,dft,64", "b,fft,64", "a,old,")
    renamed(bench, "subject", "old", "new")
    for kind, old, new, reason in (
        ("subject", "ffft", "x", "did you mean"),
        ("subject", "fft", "dft", "the run first measured both 'dft size=64' and 'fft size=64'"),
        ("subject", "old", "x", "already called 'new'"),
        ("subject", "fft", "old", "a former name of 'new'"),
        ("device", "a", "b", "would merge two series"),
        ("device", "b", "c", "has settings for the device 'b'"),
    ):
        with pytest.raises(UsageError, match=reason):
            rename(bench.lab, kind, old, new)
    last = bench.lab.state().head
    for path in (bench.lab.manifest.path(last), bench.lab.manifest.copy_path(last)):
        path.unlink()
    assert repair(bench.lab).lost == ["the rename of the subject 'old' to 'new'; rename it again"]


def test_a_kernel_is_renamed_on_every_shape_with_its_acceptance(bench):
    for number in range(14):
        night(bench, number, {1: 1, 2: 2 if number < 9 else 3}, noise=0.002)
    bench.ingest()
    accept(bench.lab, None, "on purpose")
    [(_, subject, _)] = bench.rows(STATES)
    with pytest.raises(UsageError, match="cannot be renamed alone"):
        rename(bench.lab, "subject", subject, "slow")
    renamed(bench, "subject", subject.split()[0], "slow")
    assert bench.rows(STATES) == [("gpu", "slow 4096x4096x4096", "accepted")]


def test_acceptances_follow_a_relabel_file_by_file(bench):
    values = slowed(40)
    paths = [load(bench, values[:20], device="rig"), load(bench, values[20:], 20, device="rig")]
    accept(bench.lab, None, "on purpose")
    for path, devices in zip(paths, ([("epyc",), ("rig",)], [("epyc",)]), strict=True):
        relabel(bench.lab, str(path), Assertions(device="epyc"))
        publish(bench.lab)
        assert bench.rows(STATES) == [("epyc", "b0", "accepted"), ("epyc", "b1", "accepted")]
        assert bench.rows("SELECT DISTINCT device FROM accepted_changes ORDER BY ALL") == devices
