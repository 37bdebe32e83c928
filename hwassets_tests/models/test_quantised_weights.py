"""One layer of 128 inputs and 32 outputs, with a bias, in the tensors that each quantiser saves for it."""

import json

import pytest
import torch
from safetensors.torch import save
from torch import bfloat16, float8_e4m3fn, float16, int8, int32, uint8, uint32

from hwassets.base.content import Content
from hwassets.base.readers import Notes
from hwassets.models.readers.model_folders import MODEL_FOLDER
from hwassets_tests.specimens import write

WEIGHTS_AND_BIAS = 128 * 32 + 32
SCALES = (float16, 32, 2)
NF4 = {
    "weight.absmax": (uint8, 64),
    "weight.quant_map": (float16, 16),
    "weight.quant_state.bitsandbytes__nf4": (uint8, 9),
}
MLX = {"scales": SCALES, "biases": SCALES}


def gptq(bits):
    packed = {"qweight": (int32, 4 * bits, 32), "qzeros": (int32, 2, bits)}
    return packed | {"scales": (float16, 2, 32), "g_idx": (int32, 128)}


def row_of(folder, layer, config):
    tensors = {
        f"block.fc.{end}": spec if torch.is_tensor(spec) else torch.zeros(spec[1:], dtype=spec[0])
        for end, spec in (layer | {"bias": (float16, 32)}).items()
    }
    write(folder, {"model.safetensors": save(tensors), "config.json": json.dumps({"model_type": "t"} | config)})
    return next(MODEL_FOLDER.read(Content(folder), Notes()))[1].to_pylist()[0]


KNOWN = {
    "GPTQ, 4 bits": (gptq(4), {}),
    "GPTQ, 3 bits in a model of 4": (gptq(3), {"quantization_config": {"quant_method": "gptq", "bits": 4}}),
    "AWQ": ({"qweight": (int32, 128, 4), "qzeros": (int32, 2, 4), "scales": (float16, 2, 32)}, {}),
    "bitsandbytes, 4 bits": ({"weight": (uint8, 2048, 1)} | NF4, {}),
    "bitsandbytes, 4 bits in floats": ({"weight": (bfloat16, 1024, 1)} | NF4, {}),
    "bitsandbytes, 8 bits": ({"weight": (int8, 32, 128), "SCB": (float16, 32), "weight_format": (uint8,)}, {}),
    "compressed-tensors, with padded rows": (
        {"weight_packed": (int32, 32, 13), "weight_scale": SCALES, "weight_shape": torch.tensor([32, 128])},
        {},
    ),
    "FP8": ({"weight": (float8_e4m3fn, 32, 128), "weight_scale_inv": (float16, 1, 1)}, {}),
    "NVFP4": ({"weight": (uint8, 32, 64), "weight_scale": (float8_e4m3fn, 32, 8), "weight_scale_2": (float16,)}, {}),
    "MXFP4": ({"up_blocks": (uint8, 32, 4, 16), "up_scales": (uint8, 32, 4)}, {}),
    "MLX": ({"weight": (uint32, 32, 16)} | MLX, {"quantization": {"bits": 4, "group_size": 64}}),
    "MLX, 6 bits in a model of 4": (
        {"weight": (uint32, 32, 24)} | MLX,
        {"quantization": {"bits": 4, "group_size": 64, "block.fc": {"bits": 6, "group_size": 64}}},
    ),
}
UNKNOWN = {
    "MLX without its settings": ({"weight": (uint32, 32, 16)} | MLX, {}),
    "MLX with other settings": ({"weight": (uint32, 32, 16)} | MLX, {"quantization": {"bits": 8, "group_size": 64}}),
    "BitNet": ({"weight": (uint8, 8, 128), "weight_scale": (float16, 1)}, {}),
    "HQQ in floats": ({"W_q": (float16, 32, 32), "nbits": (int32,), "scale": (float16, 64, 1)}, {}),
    "bytes with a scale for each group": ({"weight": (int8, 32, 64), "scale": SCALES}, {}),
    "Marlin": ({"B": (int32, 8, 64), "s": SCALES}, {"quantization_config": {"quant_method": "gptq"}}),
}


@pytest.mark.parametrize("scheme", KNOWN)
def test_a_quantised_layer_has_as_many_values_as_it_had_before(tmp_path, scheme):
    row = row_of(tmp_path, *KNOWN[scheme])
    assert (row["n_values"], row["note"][:15]) == (WEIGHTS_AND_BIAS, "it is quantised")


@pytest.mark.parametrize("scheme", UNKNOWN)
def test_an_unknown_packing_gives_no_count(tmp_path, scheme):
    row = row_of(tmp_path, *UNKNOWN[scheme])
    assert (row["n_values"], "may hold packed weights" in row["note"]) == (None, True)


@pytest.mark.parametrize(
    "layer",
    [{"mask": (uint8, 4, 4), "gain": (float16, 2)}, {"position_index": (torch.int64, 4, 4), "scale": (float16, 2)}],
)
def test_a_table_of_integers_is_no_quantised_weight(tmp_path, layer):
    row = row_of(tmp_path, layer, {})
    assert (row["n_values"], row["note"]) == (16 + 2 + 32, None)
