"""Compares an artifact's outputs with ONNX Runtime's, under four schedules."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from hwassets.base.errors import HwassetsError, Unavailable
from hwassets.base.values import finite_or_none
from hwassets.pim import compiler
from hwassets.pim.artifacts import NATIVE, load_artifact
from hwassets.pim.machine import Machine, Schedule
from hwassets.pim.outside import Simulator
from hwassets.pim.verifier import verify

VERSION = 1
BATCH, ABSOLUTE, RELATIVE = 8, 1e-3, 1e-5


def references(model: Path) -> tuple[list[Any], list[Any]]:
    """Seeded inputs, and ONNX Runtime's outputs for them."""
    import onnxruntime

    session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
    if len(session.get_inputs()) != 1:
        raise Unavailable("only a model with one input is simulated")
    [stated], rng = session.get_inputs(), np.random.default_rng(0)
    inputs = [
        rng.standard_normal([size if isinstance(size, int) else 1 for size in stated.shape], np.float32)
        for _ in range(BATCH)
    ]
    return inputs, [np.concatenate([output.ravel() for output in session.run(None, {stated.name: x})]) for x in inputs]


def simulate(model: Path, output: Path, outside: Simulator | None) -> Iterator[dict[str, Any]]:
    """A row for each schedule. `output` is a compiler's folder."""
    artifact = load_artifact(output)
    run: Callable[[list[Any], Schedule], list[Any]]
    if artifact.config.get("compiler") == compiler.NAME:
        with np.load(output / NATIVE / compiler.WEIGHTS) as weights:
            run, name = Machine(artifact, weights).run, "hwassets"
    elif outside:
        run, name = partial(outside.run, output / NATIVE), outside.command[0]
    else:
        yield {"reason": "its numerics are unchecked: its weights are the outside compiler's, and no simulator is set"}
        return
    (inputs, wanted), load = references(model), verify(artifact).shared_load
    stalled = Schedule("stalled", 11, (load.core, load.pc) if load else None)
    for schedule in (Schedule("greedy"), Schedule("random-1", 1), Schedule("random-7", 7), stalled):
        row = {"schedule": schedule.name, "simulator": name, "n_inputs": len(inputs)}
        try:
            row |= compare(run(inputs, schedule), wanted)
        except HwassetsError as error:
            row |= {"passed": False, "reason": str(error)}
        yield (
            {"reason": "no publication has two readers, so none was stalled"}
            if schedule is stalled and not load
            else {}
        ) | row


def compare(found: list[Any], wanted: list[Any]) -> dict[str, Any]:
    if [output.size for output in found] != [output.size for output in wanted]:
        return {"passed": False, "reason": "its outputs have other sizes than ONNX Runtime's"}
    reference = np.stack(wanted)
    errors, allowed = (
        np.abs(np.stack([output.ravel() for output in found]) - reference),
        ABSOLUTE + RELATIVE * np.abs(reference),
    )
    wrong, row = (~(errors <= allowed)).any(1), {"max_error": finite_or_none(errors.max())}
    if wrong.any():
        return row | {
            "passed": False,
            "reason": f"the outputs for inputs {wrong.nonzero()[0].tolist()} are beyond the tolerance",
        }
    if (np.ptp(reference, axis=0) <= allowed[0]).all():
        return row | {"reason": "the model's outputs differ too little between inputs for this to test anything"}
    return row | {"passed": True}
