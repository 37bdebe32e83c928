"""Whether one ONNX file's outputs agree with another's, and if not, the first layer that diverges."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from hwassets.base.errors import HwassetsError, naming
from hwassets.models.agreement.figures import Agreement, agreements, worst_of
from hwassets.models.agreement.other_sizes import other_sizes, places_by_axis, resized, size_in
from hwassets.models.agreement.rule import Limits, Tolerance, narrower
from hwassets.models.graphs.inputs import Feed
from hwassets.models.measuring.workloads import Row, Workload
from hwassets.models.running.runtimes import OnnxRunner, Setup
from hwassets.output.printing import listed

FEW_CALLS = 8
"""For the layers, and for an axis's second size."""
_SLACK_DB = 10
"""A few calls may be this much worse than the average by chance."""
_NOT_JUDGED = "made-up inputs cannot pass a quantised file, since its error depends on its inputs; give it real ones"


class Side:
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
        self.inputs = inputs_of(model)
        missing = [one.name for one in self.inputs if one.name not in feeds[0]]
        if missing and not len(self.inputs) == len(feeds[0]) == 1:
            raise HwassetsError(f"{path.name} takes {', '.join(missing)}, and the reference {', '.join(feeds[0])}")
        self.feeds = list(map(self.own, feeds))

    def own(self, feed: Feed) -> Feed:
        """Returns a feed of the reference in its own names and types. Two lone inputs are paired in any case."""
        if len(self.inputs) == len(feed) == 1:
            feed = {self.inputs[0].name: next(iter(feed.values()))}
        return {one.name: feed[one.name].astype(one.dtype.replace("string", "O")) for one in self.inputs}

    def takes(self, feed: Feed) -> bool:
        return all(one.takes(array.shape) for one, array in zip(self.inputs, self.own(feed).values(), strict=True))

    def showing(self, tensors: Sequence[str], setup: Setup) -> OnnxRunner:
        """Loads the model with these tensors as outputs too, and as it is written, so that no fusion hides one."""
        import onnxruntime

        from hwassets.models.graphs.parts import follow_links, parse

        folder = follow_links(model := parse(self.path), self.path.parent)
        for name in (name for name in tensors if name not in self.outputs):
            model.graph.output.add().name = name
        level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        return OnnxRunner(folder / self.path.name, setup, model.SerializeToString(), graph_optimization_level=level)


def judged(reference: Side, other: Side, limits: Limits, workload: Workload, setup: Setup) -> Row:
    """Returns the verdict and its figures, with each output's under `outputs`."""
    precision = narrower(reference.precision, other.precision)
    tolerance = limits.tolerance(precision)
    partners, unpaired = _paired_outputs(reference.outputs, other.outputs)
    sessions = OnnxRunner(reference.path, setup).session, OnnxRunner(other.path, setup).session
    found = agreements(partners, *sessions, zip(reference.feeds, other.feeds, strict=True))
    if not any(own.n_values or own.n_nonfinite or own.fault for own in found.values()):
        raise HwassetsError("the outputs hold no values for these inputs, so there is nothing to compare")
    lacking = Agreement(fault=f"the other model has no output of this name, but {listed(other.outputs, 5)}")
    found |= {name: lacking for name in reference.outputs if name not in partners}

    can_pass = precision != "quantised" or (workload.file is not None and workload.origin != "synthetic")
    outputs = [
        {"output": name, **_verdict(tolerance.breach(own), can_pass), **own.columns()} for name, own in found.items()
    ]
    row: Row = dict.fromkeys(("first_diverging_layer", "first_diverging_tensor", "divergence"))
    if fault := tolerance.faults(found):
        try:
            row |= _first_divergence(reference, other, tolerance, setup)
        except Exception as error:  # the verdict stands without it
            row["divergence"] = f"Its layers could not be compared: {error!s:.200}"
    else:
        fault = _fault_at_other_sizes(reference, other, sessions, partners, found, tolerance)
    random = "it draws random numbers, so equal models may differ" if reference.is_random or other.is_random else None
    row |= _verdict(fault, can_pass) | worst_of(found.values())
    row |= {"precision": precision, "min_snr_db": tolerance.min_snr_db, "min_top1": tolerance.min_top1}
    return row | {"caveats": [unpaired, random], "n_calls": len(reference.feeds), "outputs": outputs}


def _verdict(fault: str | None, can_pass: bool) -> Row:
    if fault:
        return {"passed": False, "reason": fault}
    return {"passed": True, "reason": None} if can_pass else {"passed": None, "reason": _NOT_JUDGED}


def _fault_at_other_sizes(
    reference: Side,
    other: Side,
    sessions: tuple[Any, Any],
    partners: Mapping[str, str],
    usual: Mapping[str, Agreement],
    tolerance: Tolerance,
) -> str | None:
    """Tries each axis that both files declare dynamic at a second size, if the reference runs there."""
    axes = {
        one.name: {index: axis for index, axis in enumerate(one.shape or ()) if isinstance(axis, str)}
        for one in reference.inputs
    }
    if tolerance.min_snr_db is not None:
        tolerance = replace(tolerance, min_snr_db=tolerance.min_snr_db - _SLACK_DB, min_top1=0)
    for axis, places in places_by_axis(axes).items():
        for size in other_sizes(size_in(reference.feeds[0], places)):
            feeds = [resized(feed, places, size) for feed in reference.feeds[:FEW_CALLS]]
            if not other.takes(feeds[0]) or not _runs(sessions[0], feeds):
                continue
            scales = {name: replace(usual[name].scale) for name in partners}
            try:
                fault = tolerance.faults(agreements(partners, *sessions, ((f, other.own(f)) for f in feeds), scales))
            except Exception as error:
                fault = f"it does not run: {error!s:.200}"
            if fault:
                return f"with {axis} = {size}, {fault}"
            break
    return None


def _runs(session: Any, feeds: list[Feed]) -> bool:
    try:
        for feed in feeds:
            session.run(None, feed)
    except Exception:  # ONNX Runtime's errors have no base class of their own
        return False
    return True


def _paired_outputs(reference: list[str], other: list[str]) -> tuple[dict[str, str], str | None]:
    """Pairs by name. Two lone outputs are paired whatever their names, but no order is trusted."""
    if len(reference) == len(other) == 1:
        return {reference[0]: other[0]}, None
    if not (shared := {name: name for name in reference if name in other}):
        raise HwassetsError(f"no output has the same name in both: {', '.join(reference)} against {', '.join(other)}")
    alone = [name for name in other if name not in shared]
    return shared, f"the reference lacks {', '.join(alone)}, so that is not compared" if alone else None


def _first_divergence(reference: Side, other: Side, tolerance: Tolerance, setup: Setup) -> Row:
    """Finds the first node of the reference whose output is beyond the tolerance."""
    shared = {name: name for name in reference.layers if name in other.layers}
    if not shared.keys() - reference.outputs:
        return {}
    first, second = (side.showing(list(shared), setup).session for side in (reference, other))
    found = agreements(shared, first, second, zip(reference.feeds[:FEW_CALLS], other.feeds, strict=False))
    for name, own in found.items():
        # Tensors of other shapes only share a name that an exporter numbered.
        if not own.fault and (breach := replace(tolerance, min_top1=0).breach(own)):
            return {
                "first_diverging_layer": reference.layers[name],
                "first_diverging_tensor": name,
                "divergence": breach,
            }
    return {}
