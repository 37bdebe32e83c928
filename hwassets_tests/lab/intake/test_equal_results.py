"""Results that are the same to the byte on two commits, as a code size can be."""

import pytest

HISTORY = "SELECT labels['commit'], subject, value::INT FROM measurements ORDER BY measured_at, source_line"


def sizes(**sizes):
    return "benchmark,value,unit\n" + "".join(f"{name},{size},B\n" for name, size in sizes.items())


def night(bench, commit, *paths):
    return [outcome.status for outcome in bench.ingest(*paths, labels={"commit": commit})]


def test_a_revert_clears_a_regression_and_a_retry_adds_nothing(bench):
    path = bench.drop("rig/size.csv", sizes(a=1000))
    bench.ingest(path)
    for number in range(1, 6):
        assert night(bench, f"c{number}", bench.drop("rig/size.csv", sizes(a=1000))) == ["ok"]
    night(bench, "bad", bench.drop("rig/size.csv", sizes(a=1500)))
    assert bench.value("SELECT fails FROM regression_runs")
    for status in ("ok", "known"):
        assert night(bench, "revert", bench.drop("rig/size.csv", sizes(a=1000))) == [status]
    assert not bench.value("SELECT fails FROM regression_runs")
    assert [row[0] for row in bench.rows(HISTORY)] == [None, "c1", "c2", "c3", "c4", "c5", "bad", "revert"]


def test_an_old_file_that_is_named_for_a_new_run_is_the_latest(bench):
    good = bench.drop("rig/good.csv", sizes(a=1))
    night(bench, "c1", good)
    night(bench, "c2", bench.drop("rig/bad.csv", sizes(a=2)))
    night(bench, "c3", good)
    assert bench.rows(HISTORY) == [("c1", "a", 1), ("c2", "a", 2), ("c3", "a", 1)]


@pytest.mark.parametrize("names_the_folder", [True, False])
def test_the_files_of_earlier_nights_do_not_count_again(bench, names_the_folder):
    for number in (1, 2, 3):
        folder = bench.drop(f"rig/{number}.csv", sizes(a=number % 2)).parent
        night(bench, f"c{number}", *([folder] if names_the_folder else sorted(folder.iterdir())))
    assert bench.rows(HISTORY) == [("c1", "a", 1), ("c2", "a", 0), ("c3", "a", 1)]


def test_a_log_that_did_not_grow_tonight_does_not_count_again(bench):
    night(bench, "c1", bench.drop("rig/log.csv", sizes(a=1)))
    night(bench, "c2", log := bench.drop("rig/log.csv", sizes(a=1, b=2)))
    assert night(bench, "c3", log) == ["known"]


def test_a_run_that_starts_like_an_earlier_one_or_is_its_start_stands_alone(bench):
    for commit, text in (("c1", sizes(a=1)), ("c2", sizes(a=2)), ("c3", sizes(a=1, b=1)), ("c4", sizes(a=1))):
        night(bench, commit, bench.drop("rig/size.csv", text))
    assert [row[::2] for row in bench.rows(HISTORY) if row[1] == "a"] == [("c1", 1), ("c2", 2), ("c3", 1), ("c4", 1)]


def test_a_revert_counts_in_a_table_that_once_gained_a_row(bench):
    for number, text in enumerate((sizes(a=1), sizes(a=1, b=5), sizes(a=2, b=5), sizes(a=1, b=5))):
        night(bench, f"c{number}", bench.drop("rig/size.csv", text))
    assert bench.rows(HISTORY)[-2:] == [("c3", "a", 1), ("c3", "b", 5)]


def test_old_files_that_were_renamed_or_state_their_time_do_not_count_again(bench):
    dated = "benchmark,value,unit,measured_at\nb,1,B,2026-01-01\n"
    log = bench.drop("rig/size.csv", sizes(a=1))
    night(bench, "c1", bench.drop("rig/dated.csv", dated).parent)
    log.rename(log.with_name("size.csv.1"))
    assert night(bench, "c2", bench.drop("rig/dated.csv", dated).parent) == ["known", "known"]
