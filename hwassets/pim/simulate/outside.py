"""Calls an outside compiler and simulator, as Raptor's publication test does. No shell is involved."""

import os
import re
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from hwassets.base.errors import HwassetsError
from hwassets.host.tools import run_tool
from hwassets.pim.formats.artifacts import TARGET
from hwassets.pim.formats.targets import Target
from hwassets.pim.simulate.machine import Schedule

_FLAGS = (
    "--mlir-disable-threading",
    "--pim-periodic-diagnostics",
    "--pim-emit-json",
    "--pim-detect-communication-deadlock",
)


def compile_outside(
    command: Sequence[str], model: Path, target: Target, stages: int, out: Path, seconds: float
) -> None:
    sizes = {"crossbar-size": target.matrix["xbar_size"][0], "crossbar-count": target.matrix["xbar_array_count"]}
    out.mkdir(parents=True)
    with tempfile.TemporaryDirectory() as scratch:
        if model.suffix != ".onnx":  # the store names it by its hash, and a compiler goes by the ending
            Path(scratch, "model.onnx").symlink_to(model)
            model = Path(scratch, "model.onnx")
        sizes |= {
            "core-count": target.chip["core_cnt"],
            "pipeline": stages,
            "pim-target-config": target.write(Path(scratch), throughput_ms=1000),
        }
        arguments = [str(model), "-o", str(out / "model"), "--maccel=PIM", "--EmitPimCodegen"]
        run_tool(
            [*command, *arguments, *(f"--{key}={value}" for key, value in sizes.items()), *_FLAGS],
            seconds,
            os.environ | {"OMP_NUM_THREADS": "1"},
        )
    target.write(out / TARGET)


@dataclass(frozen=True)
class Simulator:
    command: Sequence[str]
    stall_arguments: Sequence[str]
    seconds: float

    def run(self, artifact: Path, inputs: list[Any], schedule: Schedule) -> list[Any]:
        with tempfile.TemporaryDirectory() as scratch:
            (given := Path(scratch, "inputs")).mkdir()
            for index, values in enumerate(inputs):
                values.tofile(given / f"input_{index:06d}.bin")
            core, pc = schedule.stall or (0, 0)
            words: dict[str, object] = {
                "folder": artifact,
                "input_dir": given,
                "output_dir": Path(scratch, "outputs"),
                "output": Path(scratch, "output.bin"),
            }
            words |= {"policy": "greedy" if schedule.seed is None else "randomized", "seed": schedule.seed or 0}
            words |= {"batch_size": len(inputs), "stall": f"{core + 1}:{pc}:1:10000"}
            template = [*self.command, *(self.stall_arguments if schedule.stall else ())]
            run_tool(
                [re.sub(r"\{(\w+)\}", lambda key: str(words.get(key[1], key[0])), part) for part in template],
                self.seconds,
            )
            try:
                return [
                    np.fromfile(Path(scratch, f"outputs/output_{index:06d}.bin"), np.float32)
                    for index in range(len(inputs))
                ]
            except FileNotFoundError as error:
                raise HwassetsError(f"{self.command[0]} wrote no {Path(error.filename).name}") from error
