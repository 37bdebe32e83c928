"""A working week with a real repository: nights, bisecting, backfills and pull requests."""

import json
import random
import shutil

import pytest

import hwassets
from hwassets.lab.upkeep.rebuild import rebuild
from hwassets.lab.warehouse.publish import publish, published, republish_all
from hwassets.regressions.acceptance import accept
from hwassets.regressions.findings import findings
from hwassets.regressions.notify import notify
from hwassets.regressions.sentences import sentence
from hwassets_tests.regressions.clones import Clone, measure, results, use
from hwassets_tests.support.bench import shared_lab

AHEAD = [{"branch": "main"}, {"branch": "main", "dirty": "true"}]


@pytest.fixture
def clone(tmp_path):
    return Clone(tmp_path / "mylib")


def found(bench):
    with published(bench.lab) as (database, _):
        return findings(database)


def said(bench, *arguments, status=0):
    return " ".join(bench.cli("check", *arguments, status=status).out.split())


def test_bisecting_narrows_a_finding_that_keeps_its_id_its_notice_and_its_acceptance(bench, clone, tmp_path):
    commits, log = clone.commits(40), tmp_path / "told"
    use(bench, clone, more=f"notify.command = ['tee', '-a', '{log}']")

    def step(number, day, ms):
        measure(bench, commits[number][: 7 + number % 9], day, ms, driver="550")
        assert notify(bench.lab) is None
        [finding] = [one for one in found(bench) if one.state != "improved"]
        return finding

    for night in range(7):
        measure(bench, commits[4 * night], night, 10, driver="550")
    first = step(28, 7, 14)
    assert f'{commits[24][:7]}..{commits[28][:8]} (4 commits, ending in "change 28"), driver unch' in sentence(first)
    narrowed = [step(26, 7.1, 14), step(24, 7.2, 10)]
    assert "again after later commits. It is a control" in said(bench, status=1)
    assert [(one.change_id, one.n_commits, one.fails) for one in narrowed] == [(first.change_id, 2, True)] * 2
    accept(bench.lab, [first.change_id], "on purpose")
    measure(bench, commits[25], 7.3, 10, driver="550")
    lasting = step(32, 8, 14)
    assert (lasting.state, lasting.n_commits, lasting.first_subject) == ("accepted", 1, "change 26")
    assert (lasting.change_id, log.read_text().count("hwassets check failed")) == (first.change_id, 1)
    fixed = step(36, 9, 10)
    assert (fixed.change_id, fixed.state, fixed.fixed_subject) == (lasting.change_id, "fixed", "change 36")
    assert json.loads(bench.cli("sql", "latest_benchmarks", "--format", "json").out)[0]["value"] < 11
    rebuild(bench.lab)
    assert fixed in found(bench)


@pytest.mark.parametrize("seed", range(2))
def test_any_order_of_arrival_gives_the_same_findings(bench, clone, seed):
    commits, rng = clone.commits(14), random.Random(seed)
    days = rng.sample(range(14), 14)  # they are measured in one order, and arrive in others
    runs = [(commits[n], days[n], 14 if 4 <= n < 9 else 20 if n == 13 else 10) for n in range(14)]
    runs += [(commits[0], 20, 30), (commits[13], 21, 20)]
    told = []
    for lab, is_patched in ((bench, True), (bench.beside(), False)):
        use(lab, clone)
        for number, run in enumerate(rng.sample(runs, len(runs))):
            measure(lab, *run)
            if is_patched and number % 2:
                publish(lab.lab)
        told.append([(one.state, one.first_subject, one.n_commits, one.series) for one in found(lab)])
    assert told[0] == told[1]
    assert [row[:3] for row in told[0]] == [
        ("open", "change 13", 1),
        ("improved", "change 9", 1),
        ("fixed", "change 4", 1),
    ]


def test_the_order_is_stored_so_that_a_rebuild_an_import_and_a_lab_with_no_clone_agree(bench, clone, tmp_path):
    commits, private = clone.commits(12), Clone(tmp_path / "private")
    private.commit("of another project")
    for day, number in enumerate([*range(6, 12), *range(2, 6)]):
        measure(bench, commits[number], day, 14 if number < 6 else 10)
    assert "40% slower" in said(bench, status=1)
    before = {path: path.stat().st_mtime_ns for path in clone.folder.rglob("*")}
    use(bench, clone, private)
    said(bench)
    [backfilled] = found(bench)
    assert (backfilled.state, backfilled.first_subject) == ("improved", "change 6")
    assert {path: path.stat().st_mtime_ns for path in clone.folder.rglob("*")} == before
    bench.cli("export", "-o", tmp_path / "all.tar")
    shutil.rmtree(clone.folder)
    rebuild(bench.lab)
    (other := bench.beside()).cli("import", tmp_path / "all.tar")
    assert list(map(sentence, found(bench) + found(other))) == [sentence(backfilled)] * 2
    assert other.rows("SELECT subject FROM commits ORDER BY position") == [(f"change {n}",) for n in range(2, 12)]
    assert bench.cli("check").err == ""


def test_merges_tags_force_pushes_and_commits_that_the_clone_lacks(bench, clone):
    def roles():
        publish(bench.lab)
        return bench.rows("SELECT role, ordered_by FROM run_places ORDER BY first_at")

    use(bench, clone)
    root = clone.commit("root")
    clone.git("tag", "v1")
    clone.git("switch", "-qc", "feature")
    side = clone.commit("side")
    clone.git("switch", "-q", "main")
    measure(bench, "v1", 0, 10)
    measure(bench, side, 1, 10)
    assert "is not judged, since that commit is not among main's first parents" in said(bench)
    clone.git("merge", "-q", "--no-ff", "feature", "-m", "merge")
    measure(bench, merge := clone.git("rev-parse", "HEAD"), 2, 10)
    measure(bench, "f" * 40, 3, 10)
    assert "no clone connects that commit with main" in said(bench, "--strict", status=1)
    expected = [("in order", "git"), ("not on main", "git"), ("in order", "git"), ("in order", "first seen")]
    assert roles() == expected
    clone.git("reset", "-q", "--hard", root)
    measure(bench, root, 4, 10)  # as a stale clone does, it does not turn main back
    assert roles()[-1] == ("control", "git")
    measure(bench, clone.commit("rewritten"), 5, 10)
    assert roles()[2] == roles()[-1] == ("in order", "git")
    assert bench.rows(f"SELECT parents, is_on_main FROM commits WHERE hash = '{merge}'") == [(f"{root} {side}", False)]


def test_shallow_clones_are_ordered_by_their_dates_until_one_is_deepened(bench, clone, tmp_path):
    commits = [clone.commit(f"change {day}", day) for day in range(6)]
    for day, number in enumerate((1, 5, 3)):
        clone.git("update-ref", "refs/heads/main", commits[number])
        shallow = Clone(tmp_path / f"job-{day}/mylib", "--depth", "1", clone.folder.as_uri())
        use(bench, shallow)
        measure(bench, commits[number], day, 10)
    publish(bench.lab)
    assert bench.rows("SELECT role FROM run_places ORDER BY first_at") == [("in order",)] * 2 + [("fills a gap",)]
    clone.git("update-ref", "refs/heads/main", commits[5])
    shallow.git("fetch", "-q", "--unshallow")
    said(bench)
    assert bench.rows("SELECT count(DISTINCT line), max(position) FROM commits") == [(1, 4)]


def test_a_clone_that_cannot_be_read_is_named_and_loses_no_result(bench, capsys):
    bench.configure("regressions.repositories = ['../nowhere']")
    measure(bench, "3fa9c1d", 0, 10)
    assert "the repository ../nowhere of hwassets.toml cannot be read" in capsys.readouterr().err
    assert "2 with too little history" in said(bench)


@shared_lab
def moved_on(bench):
    """gemm takes 20 ms, from the 9th commit 10, from the 19th 14, and on the last 7. The 18th was never measured."""
    clone = Clone(bench.root / "mylib")
    bench.configure("regressions.repositories = ['mylib']")
    commits = clone.commits(60)
    rows = ["benchmark,value,unit,commit,measured_at"]
    for number in set(range(60)) - {18}:
        ms = 20 if number < 9 else 10 if number < 19 else 14 if number < 59 else 7
        rows += [
            f"{row},{commits[number]},{1767225600 + 86400 * number}"
            for row in results(number, gemm=ms, gemv=2).split()[1:]
        ]
    bench.ingest(bench.drop("rig/nights.csv", "\n".join(rows)), origin="synthetic")
    accept(bench.lab, None, "on purpose")


@pytest.mark.parametrize(
    ("base", "ms", "status", "text"),
    [
        (7, 20, 0, "2 series judged"),
        (9, 20, 1, "2.0 times as slow"),
        (15, 13.5, 1, "35% slower"),
        (18, 14, 0, "1 series got worse somewhere around the base"),
        (18, 28, 1, " slow"),
        (19, 14, 0, "2 series judged"),
        (57, 14, 0, "2 series judged"),
        (59, 14, 1, " slow"),
    ],
)
def test_a_pull_request_is_judged_by_the_level_at_its_merge_base(moved_on, tmp_path, base, ms, status, text):
    clone = Clone(tmp_path / "fork", moved_on.root / "mylib")
    clone.git("switch", "-qc", "pr", fork := clone.git("rev-parse", f"main~{59 - base}"))
    head = clone.commit("a pull request")
    clone.git("push", "-q", "origin", "pr")
    (path := tmp_path / "pr.csv").write_text(results(1000, gemm=ms, gemv=2))
    files, stored = (path, "--device", "rig", "--origin", "synthetic"), moved_on.lab.state().head
    for against in (["main", "--label", f"commit={head}"], [fork[:8]]):
        printed = said(moved_on, *files, "--against", *against, status=status)
        assert (f"The base is {fork[:7]}" in printed, text in printed) == (True, True), printed
    assert moved_on.lab.state().head == stored


def test_a_pull_request_that_no_clone_knows_is_refused(moved_on, tmp_path):
    (path := tmp_path / "pr.csv").write_text(results(0, gemm=7))
    printed = moved_on.cli("check", path, "--device", "rig", "--label", "commit=" + "f" * 40, status=2).err
    assert "its base is not known" in printed


def test_a_draft_can_fail_the_check_and_cannot_clear_it(bench, clone, monkeypatch):
    def record(ms):
        with hwassets.record(bench.root, device="rig") as run:
            run.add("gemm", ms, "ms")

    monkeypatch.chdir(clone.folder)
    (code := clone.folder / "gemm.c").write_text("as committed")
    clone.git("add", ".")
    clone.commit("root")
    for number in range(5):
        record(10 + number / 100)
    code.write_text("an idea")
    record(20)
    assert "(draft)" in said(bench, status=1)
    clone.git("commit", "-qam", "the idea")
    record(20.1)
    clone.git("switch", "-qc", "try-a-fix")
    clone.commit("a fix")
    record(10)
    printed = said(bench, status=1)
    assert ("gemm 2.0 times as slow" in printed, "is a draft" in printed) == (True, True), printed


@pytest.mark.parametrize("seed", range(2))
def test_a_week_of_commits_merges_and_late_fetches_is_placed_as_a_rebuild_places_it(bench, clone, seed):
    def stored():
        return [bench.rows(f"FROM {name} ORDER BY ALL") for name in ("commits", "commit_names", "run_places")]

    rng, on_main = random.Random(seed), clone.commits(3)
    use(bench, clone)
    for day in range(14):
        event, labels = rng.choice(["night", "night", "two commits", "old commit", "pull request", "ahead"]), {}
        if event in ("pull request", "ahead"):
            clone.git("checkout", "-qb", f"b{day}")
            commit, labels = clone.commit(event, day), rng.choice(AHEAD) if event == "ahead" else {}
            clone.git("checkout", "-q", "main")
        else:
            on_main += [clone.commit(event, day) for _ in range({"night": 1, "two commits": 2}.get(event, 0))]
            commit = rng.choice(on_main) if event == "old commit" else on_main[-1]
        measure(bench, commit[: rng.choice([8, 40])], day, gemm=1, **labels)
        publish(bench.lab)
        if event in ("pull request", "ahead") and rng.random() < 0.7:
            clone.git("merge", "-q", rng.choice(["--ff-only", "--no-ff"]), "--no-edit", f"b{day}", day=day)
    patched = stored()
    republish_all(bench.lab)
    assert patched == stored()
    line = clone.git("rev-list", "--first-parent", "--reverse", "main").split()
    shown = [commit for (commit,) in bench.rows("SELECT hash FROM commits WHERE is_on_main ORDER BY position")]
    assert shown == line[line.index(shown[0]) :][: len(shown)]
    assert len(shown) > 5


def test_a_draft_just_ahead_of_main_is_off_main_once_main_has_gone_another_way(bench, clone):
    use(bench, clone)
    measure(bench, clone.commit("first"), 0, gemm=1)
    clone.git("checkout", "-qb", "side")
    measure(bench, clone.commit("ahead", 1), 1, gemm=1, branch="main", dirty="true")
    publish(bench.lab)
    assert bench.rows("SELECT role FROM run_places ORDER BY first_at") == [("in order",), ("draft",)]
    clone.git("checkout", "-q", "main")
    measure(bench, clone.commit("elsewhere", 2), 2, gemm=1)
    publish(bench.lab)
    assert bench.rows("SELECT role FROM run_places ORDER BY first_at")[1] == ("not on main",)
