"""An edit of a plugin never leaves old rows looking current, and a mistake in one never reaches the store."""

import pytest

from hwassets.base.errors import HwassetsError
from hwassets.lab.building.graph import assets_of
from hwassets.lab.building.staleness import Staleness
from hwassets.lab.partitions import Partition
from hwassets.lab.warehouse.publish import publish
from hwassets_tests.plugins.thermal import READINGS, edit

GPU = Partition("gpu", None)
DOUBLED = ('"celsius": celsius', '"celsius": 2 * celsius')
RETURN = "return Built(rows.num_rows, "


def summary(bench):
    return next(asset for asset in assets_of(bench.lab) if "summary" in asset.name and asset.deps == ("temperatures",))


def why_stale(bench):
    return Staleness(lab := bench.lab, assets_of(lab)).why_stale(summary(bench), [GPU])


def build(bench, partition=GPU):
    summary(bench).materialize(bench.lab, partition, False)
    publish(bench.lab)


@pytest.mark.parametrize("more", [[], [('"thermal_csv"', '"heat_csv"')]], ids=["same reader", "renamed reader"])
def test_an_edit_reads_its_sources_again_once(thermal, more):
    edit(thermal, DOUBLED, *more)
    assert [len(thermal.ingest()) for _ in range(2)] == [1, 0]
    assert thermal.rows(READINGS) == [("gpu", 83), ("gpu", 126)]


def test_a_fraction_is_not_cut_to_fit_an_integer_column(thermal):
    edit(thermal, ('"celsius", Type.FLOAT', '"celsius", Type.INT'))
    thermal.drop("gpu/more.csv", "celsius\n77.5\n")
    assert "refused" in [outcome.status for outcome in thermal.ingest()]
    assert "is an integer, and was given 77.5" in thermal.value("SELECT message FROM sources WHERE status = 'refused'")


def test_an_edit_puts_a_computed_asset_out_of_date_unless_it_states_a_version(thermal):
    def is_stale_after(first, second):
        edit(thermal, *first)
        build(thermal)
        edit(thermal, *first, second)
        return bool(why_stale(thermal))

    stated = ("    deps = ", '    code_version = "1"\n    deps = ')
    assert is_stale_after([], ("avg(celsius)", "median(celsius)"))
    assert not is_stale_after([stated], ("avg(celsius)", "median(celsius)"))
    assert is_stale_after([stated], ("mean_celsius", "average"))


def test_a_renamed_asset_leaves_no_second_set_of_rows(thermal):
    build(thermal)
    edit(thermal, ('name = "thermal_summary"', 'name = "heat_summary"'))
    thermal.cli("materialize", "heat_summary")
    assert thermal.rows("SELECT peak_celsius FROM thermal_summary") == [(63,)]


@pytest.mark.parametrize(
    ("new", "cause"),
    [
        ("return Built(rows.shape, ", "a value of the wrong type"),
        ('return Built(1, artifacts={"a": folder}, exports={"a": "x.csv"}, ', "exports={PATH: ARTIFACT}"),
        ('return Built(1, artifacts={"a": folder}, exports={"../x": "a"}, ', "not a path inside exports/"),
    ],
)
def test_a_wrong_result_is_not_stored(thermal, new, cause):
    edit(thermal, (RETURN, new))
    with pytest.raises(HwassetsError, match=cause):
        build(thermal)
    thermal.ingest()
    assert thermal.rows("FROM thermal_summary") == []


def test_two_partitions_cannot_export_to_one_path(thermal):
    edit(thermal, (RETURN, 'return Built(1, artifacts={"a": folder}, exports={"x": "a"}, '))
    build(thermal)
    with pytest.raises(HwassetsError, match="as the partition gpu does"):
        build(thermal, Partition("other", None))


def test_a_setting_may_be_a_number(thermal):
    method = """    def build_inputs(self, lab, partition):
        return BuildInputs(self.name, partition, self.code_version, settings={"limit": 50.0})

    def make("""
    edit(thermal, ("    def make(", method))
    build(thermal)
    assert why_stale(thermal) == {}
