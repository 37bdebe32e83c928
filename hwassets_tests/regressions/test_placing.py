"""Placing only the runs that a new one reaches gives the places that all runs together have."""

import random
from datetime import timedelta

import duckdb
import pytest

from hwassets.lab.storage.commits import CommitGraph
from hwassets.lab.storage.entries import Commit, GitFacts
from hwassets.lab.storage.shared_tables import SOURCES
from hwassets.lab.warehouse.loading import insert_rows
from hwassets.lab.warehouse.schema import create_table_sql
from hwassets.regressions.state import placing, run_places
from hwassets.regressions.state.tables import JUDGING_TABLES, RUN_PLACES
from hwassets_tests.regressions.histories import START

N_RUNS = 40
HASHES = [f"{random.Random(number).getrandbits(48):012x}" for number in range(N_RUNS + 5)]
NAMINGS = {
    "git": lambda number: {"commit": HASHES[number]},
    "short": lambda number: {"commit": HASHES[number][:7]},
    "pull request": lambda number: {"commit": f"pr-of-{number}-x"},
    "dropped": lambda number: {"commit": f"lost-{number % 2}-x"},
    "elsewhere": lambda number: {"commit": f"other-{number % 2}-x"},
    "number": lambda number: {"commit": f"r{number}"},
    "time": lambda number: {"commit": f"t-{number}-x", "commit_time": str(START + timedelta(hours=number))},
    "first seen": lambda number: {"commit": f"seen-{number}-x"},
}


def graph():
    parents = dict(zip(HASHES, [[], *([name] for name in HASHES)], strict=False))
    parents |= {f"pr-of-{number}-x": [name] for number, name in enumerate(HASHES)}
    parents |= {"lost-0-x": [HASHES[9]], "lost-1-x": ["lost-0-x"], "other-0-x": [], "other-1-x": ["other-0-x"]}
    commits = [
        Commit(name, own, START + timedelta(hours=index % 50), "", "other" if "other" in name else "mylib")
        for index, (name, own) in enumerate(parents.items())
    ]
    joined = {HASHES[20]: START + timedelta(hours=23)}
    return CommitGraph(
        GitFacts(commits, {name: name for name in parents}, ["other-1-x", "lost-1-x", HASHES[-1]], joined)
    )


@pytest.fixture
def database():
    with duckdb.connect(config={"threads": 1}) as database:
        database.execute("CREATE SCHEMA publishing;" + "".join(map(create_table_sql, (SOURCES, *JUDGING_TABLES))))
        run_places.clear(database)
        database.execute("INSERT INTO publishing.suites VALUES (0, 1), (0, 2), (1, 1), (2, 3), (3, 2), (3, 3)")
        yield database


def add_run(database, known, source, key, hours, labels, suite=0, lasts=0):
    first_at = START + timedelta(hours=hours)
    row = {"source": source, "device": "rig", "moment_key": key, "commit": labels["commit"], "labels": labels}
    row |= {"role": "in order", "suite_key": suite, "first_at": first_at, "last_at": first_at + timedelta(hours=lasts)}
    insert_rows(database, RUN_PLACES.name, RUN_PLACES.from_rows([row]))
    run_places.set_places(database, placing.recent_places(database, known, f"source = '{source}'"))


def wrong_places(database, known):
    database.execute("BEGIN")
    wrong = placing.all_places(database, known, None).to_pylist()
    database.execute("ROLLBACK")
    return wrong


@pytest.mark.parametrize("seed", range(12))
def test_any_week_of_late_repeated_dirty_and_overlapping_runs(database, seed):
    rng, known = random.Random(seed), graph() if seed % 4 else CommitGraph()
    namings = [*rng.sample(sorted(NAMINGS), 3), *[rng.choice(["git", "git", "number", "time"])] * 6]
    for number in range(N_RUNS):
        commit = max(0, number + rng.choice([0] * 8 + [-1, -1, -2, -9, 3]))
        labels = NAMINGS[rng.choice(namings)](commit) | rng.choice([{}] * 6 + [{"dirty": "true"}, {"branch": "main"}])
        key = number - (rng.random() < 0.1)  # a second file of the run before
        hours, lasts = number - rng.choice([0] * 9 + [1, 5.5]), rng.choice([0] * 9 + [1.5])
        suite = rng.choice([0, 0, 0, 1, 2, 2, 3 if number > 30 else 0])
        add_run(database, known, f"s{number}", key, hours, labels, suite, lasts)
        assert wrong_places(database, known) == [], number


@pytest.mark.parametrize("naming", ["git", "number", "time", "first seen"])
def test_a_new_commit_or_one_that_is_a_little_late_reads_only_the_last_runs(database, monkeypatch, naming):
    known, sizes, places_of = graph(), [], placing.places_of

    def counting(runs, *others):
        sizes.append(len(runs := list(runs)))
        return places_of(runs, *others)

    monkeypatch.setattr(placing, "places_of", counting)
    for hour, commit in enumerate([*range(12), 13, 12, 14, 14]):
        add_run(database, known, f"s{hour}", hour, hour, NAMINGS[naming](commit))
    assert max(sizes) == 3
    assert wrong_places(database, known) == []
