"""The [spmv] section of hwassets.toml."""

from typing import Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from hwassets.base.settings import Section
from hwassets.spmv.matrices import MAX_ENTRIES, MAX_SIDE, Synthetic

HELP = """
# The SpMV sweep. With this section, a plain `hwassets materialize` measures it.
#
# [spmv]
# matrices = ["*"]                # names or patterns of imported matrices
# synthetic = [{ size = 100000, density = 1e-4 }]
# formats = ["csr", "coo"]
# backends = ["scipy", "torch"]
# dtypes = ["float32"]
# threads = [1, 4]
# devices = ["cpu", "cuda"]
# min_time_s = 5
# launch_prefix = ["numactl", "--cpunodebind=0", "--membind=0"]
# power_command = ["./power.sh", "3600"]  # prints watts, one number a line; by default, RAPL, hwmon or NVML
"""


class SyntheticSettings(Section):
    size: int = Field(ge=1, le=MAX_SIDE)
    density: float = Field(gt=0, le=1)
    seed: int = Field(default=0, ge=0)

    @model_validator(mode="after")
    def _has_entries(self) -> Self:
        if not 1 <= (entries := round(self.size**2 * self.density)) <= MAX_ENTRIES:
            raise ValueError(f"that is {entries:,} entries; it can be 1 to {MAX_ENTRIES:,}")
        return self

    @property
    def matrix(self) -> Synthetic:
        return Synthetic(self.size, self.density, self.seed)


class SpmvSettings(Section):
    matrices: list[str] = Field(default=["*"])
    synthetic: list[SyntheticSettings] = Field(default=[])
    formats: list[Literal["csr", "coo", "csc"]] = Field(default=["csr", "coo"])
    backends: list[Literal["scipy", "torch"]] = Field(default=["scipy", "torch"])
    dtypes: list[Literal["float32", "float64"]] = Field(default=["float32"])
    threads: list[PositiveInt] = Field(default=[1])
    devices: list[str] = Field(default=["cpu", "cuda"])
    iterations: PositiveInt = 1
    min_time_s: PositiveFloat = 5
    baseline_time_s: PositiveFloat = 3
    baseline_delay_s: NonNegativeFloat = 3
    repeats: PositiveInt = 3
    launch_prefix: list[str] = Field(default=[])
    python: str | None = None
    power_command: list[str] = Field(default=[])
