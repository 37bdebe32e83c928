"""A real worker whose runs only note their id in a file. One whose id starts with `long` then sleeps.

Arguments: Redis's URL, the file, the worker's name.
"""

import sys
import time
from contextlib import nullcontext
from pathlib import Path

from dagster_celery import tasks

from hwassets.defs.cluster import serving, workers

url, notes, name = sys.argv[1:]


def nap(run_id, **_):
    with Path(notes).open("a") as file:
        print(f"{run_id} on {name}", file=file)
    time.sleep(600 if run_id.startswith("long") else 0)


tasks._execute_run_command_body, tasks.DagsterInstance.get = nap, nullcontext
workers._RENEW_SECONDS, workers._EXPIRE_SECONDS = 0.2, 3
serving.take_runs(url, workers.Worker(name, "gpu"))
