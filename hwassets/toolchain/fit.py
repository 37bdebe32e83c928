"""Which of a model's nodes a platform's NPU takes. A forecast from Kneron's tables, not a run of the toolchain."""

from collections import Counter
from typing import Any

from hwassets.toolchain.nodes import Graph, Node
from hwassets.toolchain.operators import CONDITIONS, LAST_OPSET, MAX_INPUTS, SUPPORT, UNLISTED

VERSION = 2
Row = dict[str, Any]


def place(node: Node, platform: int) -> tuple[str, str | None]:
    if node.output.is_constant:
        return "constant", None
    if node.since_opset is None or node.since_opset > LAST_OPSET or node.op in UNLISTED:
        return "unknown", "Kneron's docs do not list this operator"
    if platform not in SUPPORT.get(node.op, ()):
        return "outside", f"{platform} lacks {node.op}"
    broken, open_ = [], []
    for condition in CONDITIONS:
        if platform in condition.platforms and node.op in condition.ops.split():
            try:
                broken += [] if condition.holds(node) else [condition.needs]
            except LookupError:
                open_.append(condition.needs)
    if broken:
        return "outside", f"on {platform} it needs {'; '.join(broken)}"
    if node.has_graph:
        return "unknown", "the operators in its body are not checked"
    return ("unknown", f"it needs {'; '.join(open_)}, and the model does not say") if open_ else ("npu", None)


def fit(graph: Graph, platform: int) -> tuple[Row, list[Row]]:
    """The model's row, and its nodes'."""
    if platform == 540:
        return {"verdict": "unknown", "note": "Kneron's docs have no operator table for 540"}, []
    nodes = [
        {"node_index": index, "node": node.name, "op_type": node.op, "placement": where, "reason": why}
        for index, node in enumerate(graph.nodes)
        for where, why in [place(node, platform)]
    ]
    counts, notes = Counter(row["placement"] for row in nodes), []
    too_many = graph.n_inputs > MAX_INPUTS.get(platform, graph.n_inputs)
    if too_many:
        notes.append(f"it has {graph.n_inputs} inputs, and the device takes {MAX_INPUTS[platform]}")
    if graph.opset > LAST_OPSET:
        notes.append(f"its opset is {graph.opset}, and the toolchain reads up to {LAST_OPSET}")
    if graph.axes:
        notes.append(f"for {', '.join(f'{axis} = {size}' for axis, size in graph.axes.items())}")
    row: Row = {f"n_{where}": counts[where] for where in ("npu", "outside", "unknown")}
    for where in ("outside", "unknown"):
        row[f"{where}_operators"] = (
            ", ".join(sorted({str(n["op_type"]) for n in nodes if n["placement"] == where})) or None
        )
    unsure = counts["unknown"] or graph.opset > LAST_OPSET
    verdict = "refused" if too_many else "partly" if counts["outside"] else "unknown" if unsure else "fits"
    return row | {"verdict": verdict, "note": "; ".join(notes) or None}, nodes
