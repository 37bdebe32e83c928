"""A lab's dagster.yaml: the shipped one, with PostgreSQL and Celery if the lab is a cluster."""

from importlib.util import find_spec

import yaml

from hwassets.base.errors import UsageError
from hwassets.base.keys import slug
from hwassets.base.release import SHIPPED
from hwassets.lab.building.graph import assets_of
from hwassets.lab.lab import Lab


def require_extra() -> None:
    if not all(map(find_spec, ("dagster_celery", "dagster_postgres", "redis"))):
        raise UsageError("hwassets.toml has [cluster], which needs the extra: pip install '.[cluster]'")


def dagster_yaml(lab: Lab) -> str:
    cluster, shipped = lab.settings().cluster, (SHIPPED / "dagster.yaml").read_text()
    if cluster is None:
        return shipped
    require_extra()
    values = yaml.safe_load(shipped)
    del values["concurrency"]  # each worker takes one run at a time
    # Dagster needs psycopg2, which is not SQLAlchemy's default.
    url = "postgresql+psycopg2://" + cluster.postgres.partition("://")[2]
    values["storage"] = {"postgres": {"postgres_url": url}}
    launcher = {"module": "hwassets.defs.cluster.run_launcher", "class": "DeviceRunLauncher"}
    # Dagster's daemon must know which assets are bound to a device without loading our definitions.
    measuring = sorted(asset.name for asset in assets_of(lab) if asset.measures and not asset.adds_sources)
    elsewhere = sorted(slug(name) for name, device in lab.settings().devices.items() if device.is_elsewhere)
    values["run_launcher"] = launcher | {
        "config": {"redis": cluster.redis, "measuring": measuring, "elsewhere": elsewhere}
    }
    # A run may wait for its worker for hours, and must not keep other devices' runs waiting.
    values["run_coordinator"]["config"] = {"max_concurrent_runs": -1, "dequeue_interval_seconds": 1}
    values["run_monitoring"] |= {"start_timeout_seconds": 0, "poll_interval_seconds": 30}
    return f"{shipped.splitlines()[0]}\n\n{yaml.safe_dump(values)}"
