"""Prints the steps that Apache Otava and asv find in a table, as JSON. regressions.py runs it in their environment.

Both have their default settings, and changes under 2.5% are left out.
"""

import csv
import json
import sys
from collections import defaultdict
from itertools import pairwise
from pathlib import Path

from asv.step_detect import detect_steps
from otava.analysis import compute_change_points

LEAST = 0.025

series: defaultdict[str, list[float]] = defaultdict(list)
for row in csv.DictReader(Path(sys.argv[1]).read_text().splitlines()):
    series[row["benchmark"]].append(float(row["value"]))
otava = [
    (name, int(point.index))
    for name, values in series.items()
    for point in compute_change_points(values, min_magnitude=LEAST)[0]
]
asv = [
    (name, after[0])
    for name, values in series.items()
    for before, after in pairwise(detect_steps(values))
    if abs(after[2] / before[2] - 1) >= LEAST
]
print(json.dumps({"Apache Otava": otava, "asv": asv}))
