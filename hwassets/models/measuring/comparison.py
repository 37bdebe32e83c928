"""Compares two ONNX files in a child process: their outputs, the first layer that diverges, and their speed."""

import math
import statistics
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from hwassets.base.errors import HwassetsError, naming
from hwassets.host.children import run_child
from hwassets.host.memory import limit_memory
from hwassets.models.agreement import DEFAULT_MIN_SNR_DB, Agreement, Tolerance, agreements
from hwassets.models.graphs.inputs import Feed
from hwassets.models.measuring.workloads import Row, Workload
from hwassets.models.running.runtimes import OnnxRunner, Setup, repeated_ms

VERSION = 1


_ROUNDS = 10
_T_95 = 2.262  # Student's t for nine degrees of freedom
_LAYER_CALLS = 8


@dataclass(frozen=True)
class Pair:
    reference: Path
    other: Path
    tolerance: Tolerance | None = None
    """By default, `min_snr_db` has it, for the narrower of the two files' precisions."""
    min_snr_db: Mapping[str, float] = field(default_factory=dict)


def compare(pair: Pair, workload: Workload, setup: Setup, seconds: float) -> Row:
    """Returns the columns of the whole comparison, with each output's under `outputs`."""
    row, *rounds = run_child(f"{__name__}:run_both", (pair, workload, setup, seconds), setup.time_limit_s)
    ratios = [math.log(reference / other) for reference, other in rounds]
    mean, margin = statistics.mean(ratios), _T_95 * statistics.stdev(ratios) / math.sqrt(len(ratios))
    return {
        "speedup": math.exp(mean),
        "speedup_low": math.exp(mean - margin),
        "speedup_high": math.exp(mean + margin),
        "reference_ms": statistics.geometric_mean(reference for reference, _ in rounds),
        "latency_ms": statistics.geometric_mean(other for _, other in rounds),
        **row,
    }


def run_both(pair: Pair, workload: Workload, setup: Setup, seconds: float) -> Iterator[Row | list[float]]:
    """Yields the agreement, and then both latencies of each round."""
    limit_memory(setup.memory_limit_mib)
    feeds = workload.feeds()
    sides = [_Side(path, feeds) for path in (pair.reference, pair.other)]
    yield _agreement(pair, sides[0], sides[1], workload, setup)
    for round_ in range(_ROUNDS):
        # They take turns to go first, and each loads afresh: where its memory lies changes a model's speed.
        times = {side: side.median_ms(setup, seconds / _ROUNDS) for side in sides[:: -1 if round_ % 2 else 1]}
        yield [times[side] for side in sides]


class _Side:
    """One of the two files, with the reference's feeds under its own inputs' names."""

    def __init__(self, path: Path, feeds: list[Feed]) -> None:
        from hwassets.models.graphs.description import precision_of
        from hwassets.models.graphs.parts import all_graphs, checked_external_files, inputs_of, parse

        with naming(path.name):
            checked_external_files(model := parse(path), path.parent)
        self.path, self.precision = path, precision_of(model)
        self.outputs = [value.name for value in model.graph.output]
        self.layers = {
            name: node.name or name
            for node in model.graph.node
            if node.op_type != "Constant"
            for name in node.output
            if name
        }
        operators = {node.op_type for graph in all_graphs(model.graph) for node in graph.node}
        self.is_random = any(name.startswith(("Random", "Bernoulli", "Multinomial")) for name in operators)
        inputs = inputs_of(model)
        if len(inputs) == len(feeds[0]) == 1:
            feeds = [{inputs[0].name: array} for feed in feeds for array in feed.values()]
        if missing := [one.name for one in inputs if one.name not in feeds[0]]:
            raise HwassetsError(f"{path.name} takes {', '.join(missing)}, and the reference {', '.join(feeds[0])}")
        self.feeds = [
            {one.name: feed[one.name].astype(one.dtype.replace("string", "O")) for one in inputs} for feed in feeds
        ]

    def median_ms(self, setup: Setup, seconds: float) -> float:
        calls = OnnxRunner(self.path, setup).warmed_up(self.feeds)
        return statistics.median(repeated_ms(calls, seconds, 3))

    def showing(self, tensors: Sequence[str], setup: Setup) -> OnnxRunner:
        """Loads the model with these tensors as outputs too, and as it is written, so that no fusion hides one."""
        import onnxruntime

        from hwassets.models.graphs.parts import follow_links, parse

        folder = follow_links(model := parse(self.path), self.path.parent)
        for name in (name for name in tensors if name not in self.outputs):
            model.graph.output.add().name = name
        level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        return OnnxRunner(folder / self.path.name, setup, model.SerializeToString(), graph_optimization_level=level)


def _agreement(pair: Pair, reference: _Side, other: _Side, workload: Workload, setup: Setup) -> Row:
    precision = max((reference.precision, other.precision), key=list(DEFAULT_MIN_SNR_DB).index)
    tolerance = pair.tolerance or Tolerance((DEFAULT_MIN_SNR_DB | dict(pair.min_snr_db))[precision])
    partners, caveat = _paired_outputs(reference.outputs, other.outputs)
    feeds = zip(reference.feeds, other.feeds, strict=True)
    found = agreements(
        partners, OnnxRunner(reference.path, setup).session, OnnxRunner(other.path, setup).session, feeds
    )
    if not any(own.n_values or own.n_nonfinite or own.fault for own in found.values()):
        raise HwassetsError("the outputs hold no values for these inputs, so there is nothing to compare")
    lacking = Agreement(fault=f"the other model has no output of this name, but {', '.join(other.outputs[:5])}")
    found |= {name: lacking for name in reference.outputs if name not in partners}
    outputs = [
        {"output": name, "passed": not (reason := tolerance.breach(own)), "reason": reason, **own.columns()}
        for name, own in found.items()
    ]
    reasons = [f"{one['output']}: {one['reason']}" for one in outputs if one["reason"]]
    row = {"passed": not reasons, "reason": "; ".join(reasons[:3]) or None, **_worst(outputs), "precision": precision}
    row["min_snr_db"] = tolerance.min_snr_db
    row |= dict.fromkeys(("first_diverging_layer", "first_diverging_tensor", "divergence"))
    try:
        row |= _first_divergence(reference, other, tolerance, setup) if reasons else {}
    except Exception as error:  # the verdict stands without it
        row["divergence"] = f"Its layers could not be compared: {error!s:.200}"
    random = "it draws random numbers, so equal models may differ" if reference.is_random or other.is_random else None
    return row | workload.columns(caveat, random) | {"n_calls": len(reference.feeds), "outputs": outputs}


def _paired_outputs(reference: list[str], other: list[str]) -> tuple[dict[str, str], str | None]:
    """Pairs by name. Two lone outputs are paired whatever their names, but no order is trusted."""
    if len(reference) == len(other) == 1:
        return {reference[0]: other[0]}, None
    if not (shared := {name: name for name in reference if name in other}):
        raise HwassetsError(f"no output has the same name in both: {', '.join(reference)} against {', '.join(other)}")
    alone = [name for name in other if name not in shared]
    return shared, f"the reference lacks {', '.join(alone)}, so that is not compared" if alone else None


def _worst(outputs: list[Row]) -> Row:
    """Each figure of the whole is that of its worst output, so that a large output cannot hide a small one."""
    worst = {"max_abs_error": max, "mean_abs_error": max, "cosine": min, "snr_db": min}
    return {
        name: pick((one[name] for one in outputs if one[name] is not None), default=None)
        for name, pick in worst.items()
    }


def _first_divergence(reference: _Side, other: _Side, tolerance: Tolerance, setup: Setup) -> Row:
    """Finds the first node of the reference whose output is beyond the tolerance."""
    shared = {name: name for name in reference.layers if name in other.layers}
    if not shared.keys() - reference.outputs:
        return {}
    first, second = (side.showing(list(shared), setup).session for side in (reference, other))
    found = agreements(shared, first, second, zip(reference.feeds[:_LAYER_CALLS], other.feeds, strict=False))
    for name, own in found.items():
        # Tensors of other shapes only share a name that an exporter numbered.
        if not own.fault and (breach := tolerance.breach(own)):
            return {
                "first_diverging_layer": reference.layers[name],
                "first_diverging_tensor": name,
                "divergence": breach,
            }
    return {}
