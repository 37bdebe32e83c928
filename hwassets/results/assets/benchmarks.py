"""Benchmark results by device and config."""

from hwassets.lab.building.imported_assets import ImportedAsset
from hwassets.lab.partitions import PartitionScheme
from hwassets.results.tables import BENCHMARK_RESULTS


class BenchmarkResults(ImportedAsset):
    name = "benchmark_results"
    tables = (BENCHMARK_RESULTS,)
    scheme = PartitionScheme("results")
    inputs = "benchmark_files"
