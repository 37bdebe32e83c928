"""Real networks on arch-a: compiled, verified, matched with ONNX Runtime, and estimated.

With the path of pimsim-nn's ChipTest as its argument, it also sets each estimate against the simulator. It ends by
timing `hwassets pim estimate` on ResNet-18, beside `pim verify`, which reads the same artifact.
"""

import sys
import tempfile
from pathlib import Path

import onnx
import torch
import transformers
from measuring import HWASSETS, cost_of, print_machine, typical

from hwassets.base.errors import Unavailable
from hwassets.pim.compiler import compile_model
from hwassets.pim.estimate.estimates import estimate
from hwassets.pim.formats.artifacts import load_artifact
from hwassets.pim.formats.targets import built_in
from hwassets.pim.simulate.pimsim import Pimsim
from hwassets.pim.simulate.simulation import simulate
from hwassets.pim.verify.verifier import verify

LIGHT = Path(onnx.__file__).parent / "backend/test/data/light"
CONFIGS = {
    "resnet18": transformers.ResNetConfig(layer_type="basic", depths=[2] * 4, hidden_sizes=[64, 128, 256, 512]),
    "mobilenet_v2": transformers.MobileNetV2Config(),
}


def exported(name: str, folder: Path) -> Path:
    """Its weights are random, and its BatchNorms fitted to noise, so that the outputs depend on the input."""
    torch.manual_seed(0)
    CONFIGS[name].num_labels = 1000
    model = transformers.AutoModelForImageClassification.from_config(CONFIGS[name])
    torch.optim.swa_utils.update_bn([torch.randn(4, 3, 224, 224)], model)
    path, example = folder / f"{name}.onnx", torch.randn(1, 3, 224, 224)
    torch.onnx.export(model.eval(), (example,), path, external_data=False, verbose=False)
    return path


def described(model: Path, out: Path, pimsim: list[str]) -> str:
    target = built_in("arch-a")
    try:
        list(compile_model(model, target, 4, out))
    except Unavailable as error:
        return f"refused: {error}"
    export = load_artifact(out, for_timing=True)
    found, passed = estimate(export, target).figures, [row.get("passed") for row in simulate(model, out, None)]
    text = f"{verify(load_artifact(out)).verdict}, {len(export.programs)} cores, matches {passed}"
    simulated = Pimsim(pimsim, 3600).compare(export, target, found) if pimsim else {}
    for name in ("latency_ns", "energy_pj", "steady_period_ns"):
        text += f", {name} {found[name]:,.0f}" + (
            f" ({found[name] / simulated[name] - 1:+.2%})" if name in simulated else ""
        )
    return f"{text}, bound {found['period_ns']:,.0f}; {simulated.get('reason', '')}"


def estimate_times(artifact: Path) -> None:
    commands = [("verify", artifact), ("estimate", artifact, "--target=arch-a")]
    turns = [[cost_of(HWASSETS, "pim", *command) for command in commands] for _ in range(5)]
    verify_s, estimate_s = (typical(list(costs)).cpu_s for costs in zip(*turns, strict=True))
    print(f"verify {verify_s:.2f} CPU-s, estimate {estimate_s:.2f}: {estimate_s / verify_s:.2f} times")


if __name__ == "__main__":
    print_machine()
    with tempfile.TemporaryDirectory() as scratch:
        for path in (*(exported(name, Path(scratch)) for name in CONFIGS), *sorted(LIGHT.glob("*.onnx"))):
            print(f"{path.stem}: {described(path, Path(scratch, path.stem), sys.argv[1:])}", flush=True)
        estimate_times(Path(scratch, "resnet18"))
