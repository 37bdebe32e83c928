"""Compares an artifact's outputs with ONNX Runtime's, under four schedules."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from hwassets.base.errors import HwassetsError, Unavailable
from hwassets.base.values import finite_or_none
from hwassets.models.graphs.parts import load_inlined
from hwassets.pim import compiler
from hwassets.pim.compiler.runtime import open_session
from hwassets.pim.formats.artifacts import HOST_TAIL, NATIVE, WEIGHTS, load_artifact
from hwassets.pim.simulate.machine import Machine, Schedule
from hwassets.pim.simulate.outside import Simulator
from hwassets.pim.verify.verifier import verify

VERSION = 1
BATCH, ABSOLUTE, RELATIVE = 8, 1e-3, 1e-5


def references(model: Path, tail: Path | None = None) -> tuple[list[Any], list[Any]]:
    """Returns seeded inputs, and ONNX Runtime's outputs for them.

    With the `tail` that the host runs, it returns that model's inputs instead, and checks that it gives the outputs.
    """
    host = open_session(tail) if tail else None
    inner = host.get_inputs()[0].name if host else None
    session = open_session(_with_output(model, inner) if inner else model)
    if len(session.get_inputs()) != 1:
        raise Unavailable("only a model with one input is simulated")
    [stated], rng = session.get_inputs(), np.random.default_rng(0)
    inputs = [
        rng.standard_normal([size if isinstance(size, int) else 1 for size in stated.shape], np.float32)
        for _ in range(BATCH)
    ]
    results = [session.run(None, {stated.name: x}) for x in inputs]
    if not host:
        return inputs, [np.concatenate(outputs, None) for outputs in results]
    for *outputs, from_chip in results:
        found, wanted = np.concatenate(host.run(None, {inner: from_chip}), None), np.concatenate(outputs, None)
        if found.shape != wanted.shape or not np.allclose(found, wanted, rtol=1e-4, atol=1e-6, equal_nan=True):
            raise HwassetsError(f"its tail, {HOST_TAIL}, does not give the model's outputs")
    return inputs, [outputs[-1].ravel() for outputs in results]


def _with_output(path: Path, tensor: str) -> bytes:
    """Returns the model with a copy of the tensor as its last output."""
    model = load_inlined(path)
    if not any(tensor in node.output for node in model.graph.node):
        raise HwassetsError(f"the artifact is of another model: this one has no tensor {tensor}")
    copy = model.graph.node.add(op_type="Identity", input=[tensor], output=[f"{tensor} from the chip"])
    model.graph.output.add(name=copy.output[0])
    return bytes(model.SerializeToString())


def simulate(model: Path, output: Path, outside: Simulator | None) -> Iterator[dict[str, Any]]:
    """Yields a row for each schedule. `output` is a compiler's folder, or the native artifact in it.

    Where a tail runs on the host, the chip's own output is compared, since a Softmax would hide any error in it.
    """
    artifact, folder = load_artifact(output), output / NATIVE if (output / NATIVE).is_dir() else output
    run: Callable[[list[Any], Schedule], list[Any]]
    if str(artifact.config.get("compiler")).startswith(compiler.FAMILY):
        if not (folder / WEIGHTS).is_file():
            raise HwassetsError(f"it has no {WEIGHTS}; name the compiler's whole output folder")
        with np.load(folder / WEIGHTS) as weights:
            run, name = Machine(artifact, weights).run, "hwassets"
    elif outside:
        run, name = partial(outside.run, folder), outside.command[0]
    else:
        yield {"reason": "its numerics are unchecked: its weights are the outside compiler's, and no simulator is set"}
        return
    inputs, wanted = references(model, folder / HOST_TAIL if artifact.host_operators else None)
    load = verify(artifact).shared_load
    stalled = Schedule("stalled", 11, (load.core, load.pc) if load else None)
    for schedule in (Schedule("greedy"), Schedule("random-1", 1), Schedule("random-7", 7), stalled):
        row = {"schedule": schedule.name, "simulator": name, "n_inputs": len(inputs)}
        if schedule is stalled and not load:
            row = {"reason": "no publication has two readers, so none was stalled"} | row
        try:
            row |= compare(run(inputs, schedule), wanted)
        except HwassetsError as error:
            row |= {"passed": False, "reason": str(error)}
        yield row


def compare(found: list[Any], wanted: list[Any]) -> dict[str, Any]:
    if [output.size for output in found] != [output.size for output in wanted]:
        return {"passed": False, "reason": "its outputs have other sizes than ONNX Runtime's"}
    reference = np.stack(wanted)
    errors = np.abs(np.stack([output.ravel() for output in found]) - reference)
    allowed = ABSOLUTE + RELATIVE * np.abs(reference)
    wrong, row = (~(errors <= allowed)).any(1), {"max_error": finite_or_none(errors.max())}
    if wrong.any():
        return row | {
            "passed": False,
            "reason": f"the outputs for inputs {wrong.nonzero()[0].tolist()} are beyond the tolerance",
        }
    if (np.ptp(reference, axis=0) <= allowed[0]).all():
        return row | {"reason": "the model's outputs differ too little between inputs for this to test anything"}
    return row | {"passed": True}
