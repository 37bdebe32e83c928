"""The values in ../shared/samples/ck-tile/SOURCES.md, through the command line."""

import pytest

from hwassets_tests.support.samples import SAMPLES

pytestmark = pytest.mark.samples
ROOT = SAMPLES / "ck-tile"
FIFTY = (50, 50, 2, 25, 6863.12, 0.14, 444.34, 4)
PROFILES = {
    "mi300x_4gpu": ("gfx942", "AMD Instinct MI300X", 304, 4, 32, 1, 2100, 64, 32, 29857, 32, 32768, 262144, 64, 4),
    "mi300x_vf_rocm7": (
        "gfx942",
        "AMD Instinct MI300X VF",
        304,
        4,
        32,
        1,
        2100,
        64,
        32,
        29877,
        32,
        4096,
        262144,
        64,
        1,
    ),
    "mi300_gfx941_docs": ("gfx941", "AMD Instinct MI300X", 304, 4, 32, 1, 1800, 64, 32, 29857, 32, 4096, 262144, 64, 1),
    "mi210_one_agent": ("gfx90a", None, 104, 4, 8, 1, 1700, 64, 32, 29711, 16, 8192, None, 64, 1),
    "mi25_7gpu": ("gfx900", "Radeon Instinct MI25", 64, 4, 4, 1, 1500, 64, 40, 26720, 16, 4096, None, 64, 7),
    "strix_halo_apu": ("gfx1151", "Radeon 8060S Graphics", 40, 2, 2, 2, 2900, 32, 32, 5510, 32, 2048, 32768, 64, 1),
    "rocminfo_mi350x_vf_stitched": (
        *("gfx950", "AMD Instinct MI350X VF", 256, 4, 32, 1, 2200, 64, 32, 30128, 32, 4096, 262144, 160, 1),
    ),
}


def test_every_sample_gives_its_published_values(bench):
    for path in ROOT.glob("*/*"):
        bench.drop(path.name if path.name.startswith("aiter") else f"{path.stem}/{path.name}", path.read_bytes())
    bench.cli("ingest")

    def ask(query):
        return [tuple(row.values()) for row in bench.sql(query)]

    others = "SELECT library, count(*), max(latency_ms) FROM gemm_runs WHERE device LIKE 'hipblaslt%' GROUP BY 1"
    assert ask(others) == [("hipblaslt", 1, 0.02454)]

    totals = ask("""
        SELECT device, count(*), count(*) FILTER (is_valid), count(DISTINCT kernel_name), count(DISTINCT (m, n, k)),
               round(sum(measured_tflops), 2), min(measured_tflops), max(measured_tflops),
               count(*) FILTER (latency_ms = 0)
        FROM gemm_runs GROUP BY device
    """)
    totals = {device: tuple(values) for device, *values in totals}
    for name in ("benchmark_results_fp16_rcr", "streaming_clean", "raw_stdout", "sed_filtered"):
        assert totals[name] == FIFTY
    assert totals["benchmark_results_fp16_rcr_all_zero"][:2] == (50, 0)
    assert totals["bridge_sweep_gfx942_fp16"][:4] == (128, 128, 32, 4)

    assert ask("""
        SELECT m, round(measured_tflops, 3), epilogue, pipeline, persistent, arch
        FROM gemm_best WHERE device LIKE 'bridge%' ORDER BY m
    """) == [
        (m, tflops, epilogue, "compv3", False, "gfx942")
        for m, tflops, epilogue in (
            *((1024, 211.138, "default"), (1536, 215.408, "cshuffle")),
            *((2048, 285.697, "cshuffle"), (4096, 306.857, "cshuffle")),
        )
    ]
    damaged = ask("SELECT measured_tflops FROM gemm_runs WHERE device = 'streaming_damaged' ORDER BY source_line")
    assert damaged == [(203.98,), (191.06,), (385.48,), (None,), (387.03,), (440.93,)]
    assert ask("SELECT line FROM source_problems ORDER BY line") == [
        (5,),
        (61,),
        (178,),
    ]  # line 5 is a Perf line with no shape

    assert ask("""
        SELECT count(*), count(*) FILTER (library = 'cktile'), max(measured_tflops), histogram(device)
        FROM gemm_runs WHERE op_type LIKE 'aiter%' GROUP BY source_id ORDER BY 1
    """) == [
        (232, 0, 1378.54, {"gfx1250-96cu": 120, "gfx950-256cu": 112}),
        (598, 115, 5662.83, {"gfx950-256cu": 481, "gfx1250-256cu": 48, "gfx942-80cu": 37, "gfx942-304cu": 32}),
        (1482, 436, 1508.8, {"gfx950-256cu": 1482}),
        (6630, 3, 1589.38, {"gfx950-256cu": 6630}),
    ]

    profiles = ask("""
        SELECT device, COLUMNS('^hw_.*[^y]$'), hw_lds_capacity // 1024, gpu_count
        FROM devices WHERE source_id IS NOT NULL
    """)
    assert {device: tuple(values) for device, *values in profiles} == PROFILES
