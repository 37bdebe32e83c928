"""The ways to run a model, by upstream's names, and where each really runs as named."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Variant:
    name: str
    kernel: str = "math"
    file: str | None = None
    """Its ONNX file; None if it runs in PyTorch."""
    half: bool = False
    """Its weights and inputs are float16, or it runs under autocast."""

    @property
    def precision(self) -> str:
        return "float16" if "FP16" in self.name else "float32"


FLOAT32_FILE = "model_math_fp32.onnx"
BASELINE = Variant("PT_MATH_FP32")
VARIANTS = (
    BASELINE,
    Variant("PT_MATH_FP16", half=True),
    Variant("PT_FLASH_FP16", "flash", half=True),
    Variant("ONNX_MATH_FP32", file=FLOAT32_FILE),
    Variant("ONNX_MATH_FP16", file="model_math_fp16.onnx", half=True),
    Variant("ONNX_FLASH_FP32_FP16", "fused_half", "model_fused_fp32_fp16.onnx"),
    Variant("ONNX_FLASH_FP16", "fused", "model_fused_fp16.onnx", half=True),
)


def variants_for(switches_kernel: bool) -> list[Variant]:
    return [variant for variant in VARIANTS if switches_kernel or variant.kernel == "math"]


def unavailable_on(name: str, runs_on: str | None) -> str | None:
    """Says why a variant cannot run as named on this device. It knows upstream's newer names too."""
    half, flash = "FP16" in name, "FLASH" in name
    if runs_on != "cpu":
        return None
    if flash and (half or name.startswith("PT_")):
        return "the float16 flash kernel needs a GPU; a CPU would run another kernel in float32"
    if half and name.startswith("PT_"):
        return "float16 autocast needs a GPU; a CPU would run plain float32"
    return None


def caveat_on(name: str, runs_on: str | None) -> str | None:
    if runs_on == "cpu" and "FP16" in name:
        return "the file is float16, but ONNX Runtime computes most operators in float32 on a CPU"
    return None
