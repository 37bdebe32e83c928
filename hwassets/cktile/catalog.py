"""Registers the domain. Readers are tried in this order, the most particular first."""

from hwassets.base.hardware import DEVICE_PROFILES
from hwassets.base.readers import Catalog, Feed
from hwassets.cktile.aiter import AITER_CSV
from hwassets.cktile.csv_results import BENCHMARK_CSV, EXECUTABLE_CSV, SWEEP_CSV
from hwassets.cktile.json_results import BENCHMARK_JSON, STRUCTURED_JSON, finished_partials
from hwassets.cktile.logs import LOG
from hwassets.cktile.near_misses import name_missing_column, name_other_tool
from hwassets.cktile.parquet_results import PARQUET
from hwassets.cktile.rocminfo import ROCMINFO
from hwassets.cktile.tables import EMPTY_SHAPES, GEMM_RUNS

GEMM_FEED = Feed("gemm_runs", (GEMM_RUNS,))

CATALOG = Catalog(
    readers=(
        PARQUET,
        BENCHMARK_JSON,
        STRUCTURED_JSON,
        EXECUTABLE_CSV,
        SWEEP_CSV,
        BENCHMARK_CSV,
        AITER_CSV,
        LOG,
        ROCMINFO,
    ),
    feeds=(GEMM_FEED,),
    tables=(GEMM_RUNS, EMPTY_SHAPES, DEVICE_PROFILES),
    clutter=(finished_partials,),
    explainers=(name_other_tool, name_missing_column),
)
