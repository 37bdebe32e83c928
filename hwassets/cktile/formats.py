"""The formats that hold GEMM results, the most particular first, and what explains a file that is none of them."""

from hwassets.cktile.aiter import AITER_BATCHED_CSV, AITER_CSV
from hwassets.cktile.csv_results import BENCHMARK_CSV, EXECUTABLE_CSV, SWEEP_CSV
from hwassets.cktile.json_results import BENCHMARK_JSON, STRUCTURED_JSON
from hwassets.cktile.logs import LOG
from hwassets.cktile.near_misses import name_missing_column, name_other_tool
from hwassets.cktile.other_tools.console_logs import CONSOLE_LOGS
from hwassets.cktile.other_tools.plain_table import PLAIN_TABLE
from hwassets.cktile.other_tools.tensile import TENSILE
from hwassets.cktile.other_tools.tunableop import TUNABLEOP
from hwassets.cktile.parquet_results import PARQUET
from hwassets.cktile.rocminfo import ROCMINFO

READERS = (
    *(PARQUET, BENCHMARK_JSON, STRUCTURED_JSON, EXECUTABLE_CSV, SWEEP_CSV, BENCHMARK_CSV, AITER_CSV, AITER_BATCHED_CSV),
    *(LOG, *CONSOLE_LOGS, TUNABLEOP, TENSILE, PLAIN_TABLE, ROCMINFO),
)
EXPLAINERS = (name_other_tool, name_missing_column)
