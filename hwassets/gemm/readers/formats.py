"""The formats that hold GEMM results, the most particular first, and what explains a file that is none of them."""

from hwassets.gemm.hardware.rocminfo import ROCMINFO
from hwassets.gemm.readers.aiter import AITER_BATCHED_CSV, AITER_CSV
from hwassets.gemm.readers.cktile.csv_results import BENCHMARK_CSV, EXECUTABLE_CSV, SWEEP_CSV
from hwassets.gemm.readers.cktile.json_results import BENCHMARK_JSON, STRUCTURED_JSON
from hwassets.gemm.readers.cktile.logs import LOG
from hwassets.gemm.readers.cktile.parquet_results import PARQUET
from hwassets.gemm.readers.log_formats import LOG_READERS
from hwassets.gemm.readers.near_misses import name_missing_column, name_other_tool
from hwassets.gemm.readers.plain_table import PLAIN_TABLE
from hwassets.gemm.readers.tensile import TENSILE
from hwassets.gemm.readers.tunableop import TUNABLEOP

READERS = (
    *(PARQUET, BENCHMARK_JSON, STRUCTURED_JSON, EXECUTABLE_CSV, SWEEP_CSV, BENCHMARK_CSV, AITER_CSV, AITER_BATCHED_CSV),
    *(LOG, *LOG_READERS, TUNABLEOP, TENSILE, PLAIN_TABLE, ROCMINFO),
)
EXPLAINERS = (name_other_tool, name_missing_column)
