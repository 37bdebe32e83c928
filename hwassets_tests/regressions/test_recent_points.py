"""The verdicts that are kept up night by night, against those of the whole history."""

import random
from datetime import datetime, timedelta

import pytest

from hwassets.lab.intake.corrections import forget, relabel
from hwassets.lab.storage.entries import Assertions
from hwassets.lab.warehouse.marts import lab_marts
from hwassets.lab.warehouse.publish import publish
from hwassets.lab.warehouse.recycling import drop_master
from hwassets.regressions.state import recent_points
from hwassets_tests.regressions.nights import night, statuses

POINTS = "SELECT count(*) FROM publishing.series_points"


def differences(bench):
    [whole] = [mart.query for mart in lab_marts(bench.lab) if mart.name == "series_verdicts"]
    return set(map(repr, bench.rows(whole))) ^ set(map(repr, bench.rows("FROM series_verdicts")))


@pytest.fixture
def history_reads(monkeypatch):
    calls, read = [], recent_points.RecentPoints._read_history
    monkeypatch.setattr(recent_points.RecentPoints, "_read_history", lambda *a: calls.append(a[1]) or read(*a))
    return calls


@pytest.mark.parametrize("seed", range(2))
def test_any_order_of_nights_corrections_and_forgetting_gives_the_verdicts_of_the_whole_history(bench, seed):
    rng = random.Random(seed)
    # The first night, the last, and how often it ran in between: some stop, some start late, some are irregular.
    lives = [(0, 999, 1)] * 2 + [
        (rng.randrange(40), rng.randrange(40, 130), rng.choice([1, 0.5, 0.2])) for _ in range(14)
    ]

    def sweep(number):
        ran = [
            tile for tile, (first, last, share) in enumerate(lives) if first <= number <= last and rng.random() < share
        ]
        return night(bench, number, {(tile + 1, 4096 + 8 * (tile % 2)): 1 for tile in ran})

    held_back = rng.sample(range(100), 6)
    present = {number: sweep(number) for number in range(100) if number not in held_back}
    bench.ingest()
    assert bench.value(POINTS) < bench.value("SELECT count(*) FROM gemm_runs")
    assert {(True,), (False,)} == set(bench.rows("SELECT is_gone FROM series_verdicts WHERE status = 'retired'"))
    for step in range(12):
        action, chosen = (
            ("add", "backfill", "forget", "forget latest", "redate", "join")[step % 6],
            rng.choice(list(present)),
        )
        if action in ("add", "backfill"):
            numbers = [held_back.pop()] if action == "backfill" else range(100 + 2 * step, 110 + 2 * step)
            bench.ingest(*(present.setdefault(number, sweep(number)) for number in numbers))
        elif action.startswith("forget"):
            for number in sorted(present)[-8:] if action == "forget latest" else [chosen]:
                forget(bench.lab, str(present.pop(number)))
        elif action == "redate":
            moved = datetime.fromisoformat("2026-01-01") + timedelta(days=rng.uniform(0, 130))
            relabel(bench.lab, str(present[chosen]), Assertions(measured_at=moved))
        else:
            for number in sorted(present)[sorted(present).index(chosen) :][:2]:
                relabel(bench.lab, str(present[number]), Assertions(run=f"sweep {step}"))
        publish(bench.lab)
        assert differences(bench) == set(), (step, action)


def test_a_night_a_label_a_forgotten_night_and_an_edited_mart_read_no_history(bench, history_reads):
    paths = [night(bench, number, {1: 1, 2: 1} | ({3: 1} if number < 4 else {})) for number in range(60)]
    drop_master(bench.lab.paths)  # the first publish then starts from nothing
    bench.ingest()
    assert (history_reads, bench.value(POINTS)) == (["true"], 32 + 32 + 4)
    bench.ingest(latest := night(bench, 60, {1: 1, 2: 2}))
    assert statuses(bench) == {1: "ok", 2: "regressed", 3: "retired"}
    relabel(bench.lab, str(paths[10]), Assertions(labels={"commit": "3fa9c1"}))
    forget(bench.lab, str(latest))
    publish(bench.lab)
    (bench.root / "sql/marts/mine.sql").write_text("SELECT count(*) AS n FROM series_verdicts")
    publish(bench.lab)
    assert (history_reads, bench.value("FROM mine"), differences(bench)) == (["true"], 3, set())
