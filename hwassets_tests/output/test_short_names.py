from hypothesis import given
from hypothesis import strategies as st

from hwassets.output.short_names import short_names, shortened


def name(pipeline, padded, tile):
    return f"gemm_universal_fp16_rcr_{pipeline}_cshuffle_intrawave_{padded}_{padded}_False_{tile}_2x2x1_16x16x32"


def test_a_name_keeps_what_varies_and_is_not_implied():
    names = [name(*kind, tile) for kind in (("mem", True), ("compv3", False)) for tile in ("32x64x64", "256x256x64")]
    short = short_names(f"{one} 16x16x16" for one in names)
    assert list(map(short.get, names)) == ["mem·32x64x64", "mem·256x256x64", "compv3·32x64x64", "compv3·256x256x64"]
    assert shortened(f"{names[0]} 16x16x16 split_k=2", short) == "mem·32x64x64 16x16x16 split_k=2"


def test_paths_and_short_names_stay_and_a_lone_name_keeps_its_tile():
    lone = name("mem", True, "32x64x64")
    assert short_names([f"inbox/{lone}.log", "big_tile", lone]) == {lone: "gemm·32x64x64"}


@given(st.lists(st.lists(st.sampled_from(["a", "b", "", "x" * 30, "·", "8x8"]), min_size=2, max_size=6).map("_".join)))
def test_different_names_stay_different(names):
    short = short_names(names)
    assert len({shortened(one, short) for one in names}) == len(set(names))


def test_a_name_with_settings_after_it_is_one_name():
    names = [f"DeviceGemm<Default, RCR> BlkSize: 256, BlkTile: 64x64x8, PipelineVersion: v{n}" for n in (1, 3)]
    short = short_names([*names, "this host has no meter for cpu (rapl: absent, hwmon: absent, nvml: absent)"])
    assert shortened(f"{names[1]} 8x8x8", short) == "BlkTile:64x64x8·PipelineVersion:v3 8x8x8"
    assert len(short) == 2


def test_a_benchmarks_long_name_stays_whole():
    names = [
        f"query_benchmarks.query_order_by.benchmark.QueryOrderBy.time_query_{what}" for what in ("order_by", "all")
    ]
    assert short_names(names) == {}
