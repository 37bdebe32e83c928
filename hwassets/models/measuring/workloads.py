"""The workloads of a sweep. A workload is inputs of one shape, from a file or made up."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from hwassets.base.text import joined
from hwassets.host.children import run_child
from hwassets.models.graphs import inputs as values
from hwassets.models.graphs.inputs import Feed, Input

Row = dict[str, Any]


@dataclass(frozen=True)
class Sweep:
    files: Sequence[Path] = ()
    """Real inputs."""
    axes: Mapping[str, Sequence[int]] = field(default_factory=dict)
    threads: Sequence[int] = (1,)


@dataclass(frozen=True)
class Workload:
    inputs: Sequence[Input]
    shapes: Mapping[str, tuple[int, ...]]
    file: Path | None = None
    """None if its values are made up."""
    rows_per_call: int | None = None
    """None to take the file's arrays as they are."""
    origin: str = ""
    macs: int | None = None
    macs_note: str | None = None

    def feeds(self, most: int = values.MOST_CALLS) -> list[Feed]:
        if self.file is None:
            return [values.made_up_feed(self.inputs, self.shapes)]
        return values.read_feeds(self.file, self.inputs, self.rows_per_call, most)[0]

    @property
    def axes(self) -> dict[str, int]:
        pairs = (pair for one in self.inputs for pair in zip(one.shape or (), self.shapes[one.name], strict=False))
        return {axis: size for axis, size in pairs if isinstance(axis, str)}

    @property
    def batch(self) -> int:
        """The first axis of the inputs that have several, if they agree on it."""
        firsts = {shape[0] for shape in self.shapes.values() if len(shape) > 1}
        return firsts.pop() if len(firsts) == 1 else 1

    def columns(self, *caveats: str | None) -> Row:
        made_up = None if self.file else values.made_up_caveat(self.inputs)
        return {
            "inputs": {one.name: f"{one.dtype}{list(self.shapes[one.name])}" for one in self.inputs},
            "axes": {axis: str(size) for axis, size in self.axes.items()},
            "inputs_file": self.file and self.file.name,
            "caveat": joined(made_up, *caveats),
        }


def shapes_text(row: Mapping[str, Any]) -> str:
    """Lists a row's types and shapes, each once."""
    return " ".join(dict.fromkeys(row["inputs"].values()))


def axis_remarks(rows: Sequence[Mapping[str, Any]], axes: Mapping[str, Sequence[int]]) -> Iterator[str]:
    """Tells of the sizes that were asked for and that these rows do not have."""
    for axis, sizes in axes.items():
        if axis not in rows[0]["axes"]:
            yield f"it has no dynamic axis {axis!r}, but {', '.join(rows[0]['axes']) or 'only fixed ones'}"
        elif not any(row["axes"][axis] == str(sizes[0]) for row in rows):
            yield f"its inputs set {axis} to {rows[0]['axes'][axis]}, so {sizes[0]} is not timed"


def workloads_of(path: Path, sweep: Sweep, time_limit_s: float) -> list[Workload]:
    """Raises Unavailable if an axis lacks its size, and Refusal if the file is no usable model."""
    return list(run_child(f"{__name__}:counted_workloads", (path, sweep), time_limit_s))


def counted_workloads(path: Path, sweep: Sweep) -> Iterator[Workload]:
    from hwassets.models.graphs.macs import count_macs
    from hwassets.models.graphs.parts import checked_external_files, inputs_of, parse

    model = parse(path)
    checked_external_files(model, path.parent)
    for workload in plan(inputs_of(model), sweep):
        macs, note = count_macs(model, workload.shapes)
        yield replace(workload, macs=macs, macs_note=note)


def plan(inputs: Sequence[Input], sweep: Sweep) -> list[Workload]:
    """Each file is a workload at each batch size, which by default is one sample.

    Inputs are made up if there is no file, and for a swept size.
    """
    axes = {axis: sizes for axis, sizes in sweep.axes.items() if any(axis in one.axes for one in inputs)}
    batch_axes = values.batch_axes(inputs)
    batches: Sequence[int | None] = next((axes[axis] for axis in batch_axes if axis in axes), [None])
    real = []
    for file, asked in itertools.product(sweep.files, dict.fromkeys(batches)):
        batch = asked or values.one_sample(file, inputs)
        [feed], origin = values.read_feeds(file, inputs, batch, most=1)
        real.append(Workload(inputs, {name: array.shape for name, array in feed.items()}, file, batch, origin))
    if real and all(len(sizes) == 1 for axis, sizes in axes.items() if axis not in batch_axes):
        return real
    fixed = real[0].axes if real else {}
    points = (dict(zip(axes, sizes, strict=True)) for sizes in itertools.product(*map(dict.fromkeys, axes.values())))
    shapes = [values.made_up_shapes(inputs, fixed | point) for point in points]
    made_up = [Workload(inputs, own) for own in shapes if all(own != one.shapes for one in real)]
    return sorted(real + made_up, key=lambda one: sum(map(math.prod, one.shapes.values())))
