"""A change to an old night is searched for only near that night, and gives what a search of all history gives."""

import random
from datetime import datetime, timedelta

import pytest

from hwassets.lab.intake.corrections import forget, relabel
from hwassets.lab.storage.entries import Assertions
from hwassets.lab.warehouse.publish import publish, republish_all
from hwassets.regressions.search import detection
from hwassets.regressions.state import series_moves
from hwassets_tests.regressions.histories import load, steady, table

START, NIGHTS = datetime.fromisoformat("2020-01-01"), 900
TABLES = ("series_moves", "publishing.periods", "changes", "series_verdicts")


def history(bench, rng, seed):
    """Returns the values, and the paths of the nights that have a file of their own."""
    values = steady(NIGHTS + 10, 9, 0.01, seed)
    for _ in range(60):
        values[rng.randrange(NIGHTS) :, rng.randrange(9)] *= rng.choice([0.9, 0.97, 1.03, 1.1])
    single = sorted(rng.sample(range(5, 500, 10), 6))
    paths = {night: bench.drop(f"{night}.csv", table(values[night : night + 1], night)) for night in single}
    rest = values[:NIGHTS].copy()
    rest[single] = float("nan")
    bench.drop("rest.csv", table(rest))
    bench.ingest()
    return values, paths


def stored(bench):
    return [bench.rows(f"FROM {name} ORDER BY ALL") for name in TABLES]


@pytest.mark.parametrize(("seed", "ahead"), [(0, 6), (1, 1)])
def test_corrections_of_old_nights(bench, monkeypatch, seed, ahead):
    monkeypatch.setattr("hwassets_tests.regressions.histories.START", START)
    monkeypatch.setattr(series_moves, "_PERIODS_AHEAD", ahead)
    rng, windows, window_moves = random.Random(seed), [], detection._window_moves
    values, paths = history(bench, rng, seed)
    monkeypatch.setattr(detection, "_window_moves", lambda *given: windows.append(1) or window_moves(*given))
    first, second, third, *_ = rng.sample(sorted(paths), 3)
    for change in (
        lambda: forget(bench.lab, str(paths[first])),
        lambda: relabel(bench.lab, str(paths[second]), Assertions(measured_at=START + timedelta(days=second + 3.5))),
        lambda: (forget(bench.lab, str(paths[third])), load(bench, values[NIGHTS:], NIGHTS)),
        lambda: bench.ingest(paths[first]),
    ):
        windows.clear()
        change()
        publish(bench.lab)
        patched, n_searched = stored(bench), len(windows)
        republish_all(bench.lab)
        assert patched == stored(bench)
        assert n_searched < (len(windows) - n_searched) / 2 or ahead == 1  # which makes it start again
