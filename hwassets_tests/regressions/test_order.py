"""The rule that puts runs in the order of their commits, without a lab."""

import random
from datetime import timedelta

import pytest

from hwassets.lab.storage.commits import CommitGraph, merged
from hwassets.lab.storage.entries import Commit, GitFacts
from hwassets.regressions.order import Run, places_of
from hwassets_tests.regressions.histories import START

SUITES = {0: {"gemm", "gemv"}, 1: {"gemm"}, 2: {"parse"}}


def history(*runs, graph=None):
    """Takes a commit for each day, or its name and what else is known. Returns the commits in order, and the others."""
    given = []
    for day, run in enumerate(runs):
        commit, more = run if isinstance(run, tuple) else (run, {})
        at = START + timedelta(days=more.pop("day", day))
        given.append(Run(day, commit, at, at, day, [0])._replace(**more))
    places = places_of(given, SUITES, graph or CommitGraph())
    counted = [run for run in given if places[run.key].role in ("in order", "fills a gap")]
    counted.sort(key=lambda run: places[run.key].placed_at or run.first_at)
    others = [(run.commit, places[run.key].role) for run in given if run not in counted]
    return " ".join(run.commit for run in counted), others


def graph_of(*tips, repository="mylib", **parents):
    commits = [Commit(name, own.split(), START, name, repository) for name, own in parents.items()]
    return CommitGraph(GitFacts(commits, {name: name for name in parents}, list(tips)))


@pytest.mark.parametrize(
    ("runs", "ordered", "controls"),
    [
        ("x y y z x z", "x y y z z", ["x"]),
        ("r40 r44 r48 r42 r41 r42", "r40 r41 r42 r44 r48", ["r42"]),
        ("v1.10 v1.9 v2.0", "v1.9 v1.10 v2.0", []),
        ("9999999 1111111 c222222 c111111", "9999999 1111111 c222222 c111111", []),
    ],
    ids=["first seen", "numbers", "versions", "short hashes are no numbers"],
)
def test_without_git(runs, ordered, controls):
    assert history(*runs.split()) == (ordered, [(commit, "control") for commit in controls])


def test_a_stated_commit_time_places_a_commit_that_is_measured_late():
    runs = [(name, {"commit_time": f"2025-01-0{day}"}) for name, day in (("x", 1), ("z", 3), ("y", 2))]
    assert history(*runs) == ("x y z", [])


def test_commits_that_share_a_time_get_places_in_the_order_of_their_arrival():
    at = START
    runs = [
        Run(key, name, at, at, arrival, [0]) for key, (name, arrival) in enumerate(zip("xyz", (2, 0, 1), strict=True))
    ]
    places = places_of(runs, SUITES, CommitGraph())
    assert places[1].placed_at < places[2].placed_at < (places[0].placed_at or at)


def test_one_benchmark_is_bisected_among_the_nights_of_all_and_another_project_is_left_alone():
    other = [("p1", {"suites": [2]}) for _ in range(2)]
    assert history("p5", other[0], "p9", ("p7", {"suites": [1]}), other[1]) == ("p5 p1 p7 p9 p1", [])


def test_git_wins_over_dates_and_names_and_a_side_branch_is_no_part_of_history():
    graph = graph_of("r1", r3="", r2="r3", side="r3", r1="r2 side", pr="r1")
    runs = ["r1", "pr", "r2", ("side", {"says_main": True}), "r3", "unknown", ("pr", {"says_main": True})]
    assert history(*runs, graph=graph) == ("r3 r2 r1 unknown pr", [("pr", "not on main"), ("side", "not on main")])


def test_what_a_force_push_dropped_stays_where_the_clock_puts_it():
    graph = graph_of("c", "d", a="", b="a", c="b", d="a")
    assert history("a", "b", "c", "d", "b", "c", graph=graph) == ("a b c d", [("b", "control"), ("c", "control")])


def test_a_short_hash_is_the_commit_whose_full_hash_the_nights_gave():
    assert history("abcdef12", "fedcba98", "abcdef1") == ("abcdef12 fedcba98", [("abcdef1", "control")])


def test_two_repositories_have_no_order_between_them_though_they_share_a_benchmark():
    graph = CommitGraph(graph_of("a", a="").about(["a"]), graph_of("b", b="", repository="other").about(["b"]))
    assert history("a", "b", "a", "b", graph=graph) == ("a b a b", [])


def test_a_commit_that_was_measured_before_it_was_merged_makes_no_controls_of_mains_nights():
    graph = graph_of("b", a="", b="a")
    graph.add(GitFacts(joined={"b": START + timedelta(days=3.5)}))
    assert history("a", "b", "a", "a", "b", "a", graph=graph) == ("a a a b", [("b", "not on main"), ("a", "control")])


def test_a_whole_run_fills_what_a_bisection_of_one_benchmark_left_open():
    assert history("r1", "r3", ("r2", {"suites": [1]}), "r2", "r2") == ("r1 r2 r2 r3", [("r2", "control")])


def test_a_lab_that_always_builds_with_a_patch_has_no_drafts():
    assert history(*((name, {"is_dirty": True}) for name in "xy")) == ("x y", [])


@pytest.mark.parametrize("seed", range(20))
def test_commits_measured_in_any_order_come_out_in_gits(seed):
    names = [f"x{letter}" for letter in "abcdefghijkl"]
    graph = graph_of(names[-1], **dict(zip(names, ["", *names], strict=False)))
    rng = random.Random(seed)
    runs = [(name, {"day": rng.randrange(6)}) for name in rng.sample(names, len(names))]
    assert history(*runs, graph=graph) == (" ".join(names), [])


@pytest.mark.parametrize("seed", range(30))
def test_a_graph_that_grows_commit_by_commit_has_the_positions_of_one_that_gets_all_at_once(seed):
    rng, grown, facts, tips = random.Random(seed), CommitGraph(), [], [""]
    for number in range(25):
        parent = rng.choice([tips[-1]] * 8 + [rng.choice(tips), ""])  # or a force-push, or a shallow clone
        commit = Commit(f"c{number}", parent.split(), START + timedelta(days=rng.randrange(3)), "", "mylib")
        tips.append(commit.hash)
        facts.append(GitFacts([commit], {}, [commit.hash] if rng.random() < 0.8 else []))
        before = dict(grown.positions)
        if grown.add(facts[-1]) is not None:
            assert before.items() <= grown.positions.items()
    whole = CommitGraph(merged(facts))
    assert (dict(grown.positions), grown.lines) == (dict(whole.positions), whole.lines)
