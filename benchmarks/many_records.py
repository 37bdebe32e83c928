"""`many_records.py LAB REPOSITORY N` writes a lab as N calls of `hwassets.record` leave it, and its commits.

The results are synthetic.
"""

import json
import random
import subprocess
import sys
import uuid
from datetime import timedelta
from pathlib import Path

import msgspec

from hwassets.base.content import Content
from hwassets.lab.extraction.reading import identify, read_source, stage_copy
from hwassets.lab.lab import Lab
from hwassets.lab.partitions import Partition
from hwassets.lab.storage import entries
from hwassets.lab.storage.provenance import new_id

PAUSE = timedelta(minutes=7)
LATER_COMMITS = 100


def write_repository(folder: Path, n_commits: int) -> list[str]:
    """Returns the hashes of its commits, oldest first."""
    subprocess.run(["git", "init", "-q", "-b", "main", folder], check=True)
    commits = (
        f"commit refs/heads/main\ncommitter ci <ci@example.com> {1_700_000_000 + 420 * number} +0000\ndata 6\nchange\n"
        for number in range(n_commits)
    )
    subprocess.run(["git", "-C", folder, "fast-import", "--quiet"], input="".join(commits), text=True, check=True)
    return subprocess.check_output(["git", "-C", folder, "rev-list", "--reverse", "main"], text=True).split()


def write_records(root: Path, commits: list[str]) -> None:
    """Each record has five results and a transaction of its own."""
    lab, noise, last_build = Lab(root).create(), random.Random(1), None
    start = entries.now() - PAUSE * (len(commits) + 1)
    for folder in (lab.manifest.folder, lab.manifest.copies):
        folder.mkdir()
    with lab.store.staging() as staging:
        for number, commit in enumerate(commits, 1):
            at, name, journal = start + PAUSE * number, f"cache/recorded/{uuid.uuid4().hex}.jsonl", staging.scratch()
            run = {"unit": "ms", "device": "rig", "measured_at": str(at), "labels": {"commit": commit}}
            rows = ({"benchmark": f"b{index}", "value": noise.gauss(10 + index, 0.05)} | run for index in range(5))
            journal.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
            content = Content(journal, name)
            sha256, size = identify(content)
            key, copy = sha256[:16], stage_copy(staging, content, sha256[:16], sha256)
            reading = read_source(content, key, copy, lab.catalog, staging).entry
            for stored in entries.stored_files(reading):
                lab.store.adopt(staging, stored)
            built = entries.Materialized(
                *(new_id(), "benchmark_results", Partition("rig", "default"), key, "", at, "rig", 5 * number),
                sources=[key],
                extends=last_build,
                is_imported=True,
            )
            added, last_build = entries.SourceAdded(key, sha256, size, name, at), built.materialization_id
            own = [added, reading, entries.SourceSeen(key, name, at), built]
            transaction = entries.StoredTransaction(uuid.uuid4().hex, at, own)
            for path in (lab.manifest.path(number), lab.manifest.copy_path(number)):
                path.write_bytes(msgspec.json.encode(transaction))
    lab.manifest.record_length(len(commits))


if __name__ == "__main__":
    count = int(sys.argv[3])
    write_records(Path(sys.argv[1]), write_repository(Path(sys.argv[2]), count + LATER_COMMITS)[:count])
