"""Makes a config's splits, from the user's data set or the toy detector."""

from pathlib import Path

import pyarrow as pa

from hwassets.base.errors import HwassetsError
from hwassets.base.paths import expand
from hwassets.mlpf.architecture import DETECTORS
from hwassets.mlpf.datasets import read_splits
from hwassets.mlpf.events import preprocess, write_split
from hwassets.mlpf.settings import DataPlan
from hwassets.mlpf.tables import MLPF_EVENTS
from hwassets.mlpf.toy_detector import toy_events

VERSION = 1


def write_event_set(plan: DataPlan, base: Path, folder: Path) -> tuple[pa.Table, str | None]:
    """Writes the splits. Returns their rows, and a note if the data set is shorter than asked.

    A relative path to a data set starts at `base`.
    """
    detector = DETECTORS[plan.detector]
    counts = {"train": plan.n_train, "valid": plan.n_valid, "test": plan.n_test}
    splits = (
        read_splits(base / expand(plan.dataset), detector, counts)
        if plan.dataset
        else ((name, toy_events(detector, name, count, plan.toy_elements, plan.seed)) for name, count in counts.items())
    )
    rows, short = [], []
    for name, events in splits:
        sizes = write_split((preprocess(event, detector) for event in events), folder / name)
        if not sizes and counts[name]:
            raise HwassetsError(f"{plan.dataset} has no event left for the {name} split; lower n_test and n_valid")
        if len(sizes) < counts[name]:
            short.append(f"{len(sizes):,} of {counts[name]:,} {name} events")
        if sizes:
            shape = {"n_events": len(sizes), "mean_elements": sum(sizes) / len(sizes), "max_elements": max(sizes)}
            origin = "imported" if plan.dataset else "synthetic"
            rows.append({"split": name, "dataset": plan.dataset, "detector": plan.detector, "origin": origin} | shape)
    return MLPF_EVENTS.from_rows(rows), f"the data set has only {', '.join(short)}" if short else None
