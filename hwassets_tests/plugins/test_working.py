import pytest

from hwassets_tests.gemm.ck_files import log
from hwassets_tests.plugins.thermal import HEAT, READINGS, edit


def test_its_figures_are_compared_and_watched_for_regressions(thermal):
    for night, peak in enumerate((63.1, 62.9, 63.2, 62.8, 63.3, 88), 1):
        path = thermal.drop(f"gpu/{night}.csv", f"celsius\n40\n{peak}\n")
        thermal.ingest(path, run=f"night-{night}")
    assert thermal.rows("SELECT device, subject, metric FROM regressions") == [("gpu", "chip", "peak_celsius")]
    assert "0.717" in thermal.cli("compare", "night-1", "night-6").out  # 63.1 / 88


def test_a_computed_row_leads_to_its_file_and_says_when_it_is_out_of_date(thermal):
    thermal.cli("materialize", "thermal_summary")
    assert "heat.csv" in thermal.cli("lineage", "thermal_summary/gpu").out
    thermal.drop("gpu/made-up.csv", "# origin: synthetic\ncelsius\n99\n")
    thermal.ingest()
    assert "temperatures" in thermal.value("SELECT out_of_date FROM thermal_summary")
    thermal.cli("materialize", "thermal_summary")
    assert thermal.rows("SELECT origin, mean_celsius, out_of_date FROM thermal_summary ORDER BY ALL") == [
        ("imported", 52.25, None),
        ("synthetic", 99, None),
    ]


def test_a_computed_row_with_no_origin_is_refused_and_not_called_measured(thermal):
    edit(thermal, ("SELECT origin, avg", "SELECT avg"))
    assert "thermal_summary states no origin" in thermal.cli("materialize", "thermal_summary", status=1).err
    assert thermal.rows("FROM thermal_summary") == []


@pytest.mark.parametrize(
    "old", ['return find_header(content, ["celsius"]) is not None', 'celsius = row.number("celsius")']
)
def test_an_error_in_its_reader_costs_only_its_own_files(thermal, old):
    edit(thermal, (old, "1 / 0"))
    thermal.drop("gpu/more.csv", f"{HEAT}2,70\n")
    thermal.drop("gpu/x.log", log(64))
    assert [outcome.status for outcome in thermal.ingest()] == ["ok", "refused", "ok"]
    assert thermal.rows(READINGS) == [("gpu", 41.5), ("gpu", 63)]
    message = thermal.value("SELECT message FROM sources WHERE status = 'refused'")
    assert "the plugin thermal.py failed: ZeroDivisionError" in message


def test_an_error_in_its_asset_fails_only_that_asset(thermal):
    edit(thermal, ("    def make(", "    def partitions(self, lab):\n        return 1 / 0\n\n    def make("))
    thermal.drop("gpu/x.log", log(64))
    thermal.cli("materialize", "gemm_training_set")
    assert "thermal.py failed in thermal_summary" in thermal.cli("materialize", "thermal_summary", status=1).err
    assert "thermal.py failed in thermal_summary" in thermal.cli("status").out


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("max(celsius) AS value", "max(kelvin) AS value", "kelvin"),
        ("'lower' AS better", "'less' AS better", "better is not lower or higher"),
        (", '°C' AS unit", "", "it needs the column unit"),
    ],
)
def test_a_broken_part_of_measurements_leaves_the_other_parts(thermal, old, new, cause):
    edit(thermal, (old, new))
    thermal.drop("gpu/x.log", log(64))
    thermal.ingest()
    assert thermal.rows("SELECT DISTINCT domain FROM measurements") == [("cktile",)]
    assert cause in thermal.cli("check", status=1).out


def test_a_source_keeps_its_rows_when_a_newer_reader_refuses_it(thermal):
    edit(thermal, ("version=1", "version=2"), ("-273.15 <=", "100 <="))
    thermal.ingest()
    thermal.cli("rebuild")
    assert thermal.rows(READINGS) == [("gpu", 41.5), ("gpu", 63)]
    assert "celsius is not a temperature" in thermal.value("SELECT message FROM sources")


def test_a_spreadsheets_error_in_a_file_of_one_column_is_a_problem_and_no_comment(thermal):
    thermal.drop("gpu/one.csv", "celsius\n#DIV/0!\n50\n")
    thermal.ingest()
    assert thermal.rows("SELECT line, message FROM source_problems") == [(2, "celsius is '#DIV/0!', not a number")]
