"""Declares the results domain."""

from hwassets.base.release import SHIPPED_SQL
from hwassets.plugins import Domain, ReportSection
from hwassets.results import commands
from hwassets.results.assets.benchmarks import BenchmarkResults
from hwassets.results.readers import asv, plain_table
from hwassets.results.readers.google_benchmark import GOOGLE_BENCHMARK
from hwassets.results.readers.hyperfine import HYPERFINE
from hwassets.results.readers.pytest_benchmark import PYTEST_BENCHMARK

DOMAIN = Domain(
    name="results",
    readers=(
        *(plain_table.TABLE_PARQUET, plain_table.TABLE_JSON, GOOGLE_BENCHMARK, PYTEST_BENCHMARK, HYPERFINE, asv.ASV),
        *(asv.ASV_DESCRIPTION, plain_table.TABLE_CSV),
    ),
    reader_priority=-3,  # its formats are the most general
    explainers=(asv.name_description, plain_table.name_missing_column),
    clutter=(asv.descriptions,),
    assets=(BenchmarkResults,),
    sql=SHIPPED_SQL / "results",
    report=(ReportSection("Benchmarks", ("latest_benchmarks",)),),
    commands=(commands.measure,),
)
