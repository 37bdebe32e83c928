"""Opens ONNX models, and has ONNX Runtime run their single nodes.

ONNX's reference evaluator would not do: before opset 13 it gets Softmax, BatchNormalization and Unsqueeze wrong.
"""

from pathlib import Path
from typing import Any

import numpy as np

from hwassets.base.errors import Unavailable


def open_session(model: Path | bytes, is_quick: bool = False) -> Any:
    """A quick session is for one small run, or none. It starts no threads and folds no constants."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4  # its errors are raised as well
    if is_quick:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def run_node(model: Any, node: Any, inputs: list[Any]) -> list[Any]:
    """Computes one of the model's nodes, at the model's opset."""
    from onnx import ValueInfoProto, helper

    feed = {name: np.asarray(value) for name, value in zip(node.input, inputs, strict=True) if name}
    names = list(filter(None, node.output))
    given = [helper.make_tensor_value_info(n, helper.np_dtype_to_tensor_dtype(x.dtype), None) for n, x in feed.items()]
    graph = helper.make_graph([node], "node", given, [ValueInfoProto(name=name) for name in names])
    alone = helper.make_model(graph, opset_imports=model.opset_import, ir_version=model.ir_version)
    try:
        found = dict(zip(names, open_session(alone.SerializeToString(), True).run(None, feed), strict=True))
    except Exception as error:  # ONNX Runtime's errors have no common class
        raise Unavailable(f"ONNX Runtime cannot run it ({error!s:.300})") from error
    return [found.get(name) for name in node.output]


def fault_of(path: Path) -> str | None:
    """Says why ONNX Runtime takes the model for invalid, if it does. Lacking an old operator does not count."""
    try:
        open_session(path, True)
    except Exception as error:
        return None if "NOT_IMPLEMENTED" in str(error) else f"ONNX Runtime refuses it ({error!s:.500})"
    return None
