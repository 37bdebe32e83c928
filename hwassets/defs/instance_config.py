"""A lab's dagster.yaml: the shipped one, with PostgreSQL and Celery if the lab is a cluster."""

from importlib.util import find_spec

import yaml

from hwassets.base.errors import UsageError
from hwassets.lab.paths import SHIPPED
from hwassets.lab.settings import ClusterSettings

MEASURING = ["onnx_benchmarks", "onnx_validation", "spmv_records"]
"""The assets that are bound to a device. Dagster's daemon must know them without loading our definitions."""


def require_extra() -> None:
    if not all(map(find_spec, ("dagster_celery", "dagster_postgres", "redis"))):
        raise UsageError("hwassets.toml has [cluster], which needs the extra: pip install '.[cluster]'")


def dagster_yaml(cluster: ClusterSettings | None) -> str:
    shipped = (SHIPPED / "dagster.yaml").read_text()
    if cluster is None:
        return shipped
    require_extra()
    values = yaml.safe_load(shipped)
    del values["concurrency"]  # each worker takes one run at a time
    # Dagster needs psycopg2, which is not SQLAlchemy's default.
    url = "postgresql+psycopg2://" + cluster.postgres.partition("://")[2]
    values["storage"] = {"postgres": {"postgres_url": url}}
    launcher = {"module": "hwassets.defs.cluster.run_launcher", "class": "DeviceRunLauncher"}
    values["run_launcher"] = launcher | {"config": {"redis": cluster.redis, "measuring": MEASURING}}
    # A run may wait for its worker for hours, and must not keep other devices' runs waiting.
    values["run_coordinator"]["config"]["max_concurrent_runs"] = -1
    values["run_monitoring"]["start_timeout_seconds"] = 0
    return f"{shipped.splitlines()[0]}\n\n{yaml.safe_dump(values)}"
