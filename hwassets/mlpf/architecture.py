"""The detectors, and a network's shape as upstream's hyperparameters.json states it. Needs no torch."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from hwassets.base.errors import Refusal


@dataclass(frozen=True)
class Detector:
    name: str
    features: int
    element_types: tuple[int, ...]
    pdg_codes: tuple[int, ...]
    """By class index."""


DETECTORS = {
    "cms": Detector("cms", 55, (1, 4, 5, 6, 8, 9, 10, 11), (0, 211, 130, 1, 2, 22, 11, 13, 15)),
    "clic": Detector("clic", 17, (1, 2), (0, 211, 130, 22, 11, 13)),
    "cld": Detector("cld", 17, (1, 2), (0, 211, 130, 22, 11, 13)),
}

Layer = Literal["standard", "linear", "gnn_lsh"]

_MODES = {"pt_mode": "direct-elemtype-split", "energy_mode": "direct-elemtype-split"}
_MODES |= dict.fromkeys(("eta_mode", "sin_phi_mode", "cos_phi_mode"), "linear")
_ATTENTION = ("num_convs", "num_heads", "head_dim", "use_pre_layernorm")
_GNN = (
    *("num_convs", "embedding_dim", "width", "bin_size", "max_num_bins", "distance_dim"),
    *("num_node_messages", "ffn_dist_hidden_dim", "ffn_dist_num_layers"),
)


class Architecture(BaseModel):
    """The layers and sizes of a network. The defaults are upstream's full size."""

    model_config = ConfigDict(frozen=True)

    dataset: str = "cms"
    input_dim: int = Field(default=55, ge=6)
    num_classes: int = Field(default=9, ge=2)
    elemtypes_nonzero: tuple[int, ...] = Field(default=DETECTORS["cms"].element_types, min_length=1)
    layer: Layer = "standard"
    input_encoding: Literal["split", "joint"] = "split"
    learned_representation_mode: Literal["last", "concat"] = "last"
    num_convs: int = Field(default=3, ge=1)
    num_heads: int = Field(default=16, ge=1)
    head_dim: int = Field(default=16, ge=1)
    use_pre_layernorm: bool = True
    feed_forward: bool = True
    """v3.0.0 has the weights of the attention layers' feed-forward term, but does not use them."""
    embedding_dim: int = Field(default=128, ge=1)
    width: int = Field(default=128, ge=1)
    bin_size: int = Field(default=32, ge=1)
    max_num_bins: int = Field(default=200, ge=2)
    distance_dim: int = Field(default=128, ge=1)
    num_node_messages: int = Field(default=2, ge=1)
    ffn_dist_hidden_dim: int = Field(default=128, ge=1)
    ffn_dist_num_layers: int = Field(default=2, ge=1)

    @property
    def pad_to(self) -> int:
        return self.bin_size if self.layer == "gnn_lsh" else 1

    def to_hyperparameters(self) -> dict[str, Any]:
        gnn, values = self.layer == "gnn_lsh", self.model_dump()
        block = {key: values[key] for key in (_GNN if gnn else _ATTENTION)} | {"activation": "elu", "layernorm": True}
        if not gnn:
            block |= {
                "attention_type": "linear" if self.layer == "linear" else "math",
                "feed_forward": self.feed_forward,
            }
        kind = "gnn_lsh" if gnn else "attention"
        model = {key: values[key] for key in ("input_encoding", "learned_representation_mode")}
        return {key: values[key] for key in ("dataset", "input_dim", "num_classes", "elemtypes_nonzero")} | {
            "pad_to_multiple_elements": self.bin_size if gnn else None,
            "model": {"type": kind, **model, **_MODES, kind: block},
        }


def from_hyperparameters(stated: Mapping[str, Any]) -> Architecture:
    """Reads upstream's settings. Raises Refusal for a network that is not implemented here."""
    model = stated.get("model")
    # Only model.type is right: after an override, conv_type still says attention and both blocks are filled.
    kind = model.get("type") if isinstance(model, dict) else None
    if not isinstance(model, dict) or kind not in ("attention", "gnn_lsh") or not isinstance(model.get(kind), dict):
        raise Refusal("its configuration is not that of MLPF v3.0 or v3.1")
    if "backbone" in model:
        raise Refusal("its network has the shared backbone of MLPF after v3.1")
    block = model[kind]
    fixed = {**_MODES, "activation": "elu", "layernorm": True, "use_simplified_attention": False}
    for key, value in fixed.items():
        if (found := (model | block).get(key, value)) != value:
            raise Refusal(f"its {key} is {found!r}, and only {value!r} is supported")
    values = {key: stated.get(key) for key in ("dataset", "input_dim", "num_classes", "elemtypes_nonzero")}
    values |= {key: model[key] for key in ("input_encoding", "learned_representation_mode") if key in model}
    values |= {key: block.get(key) for key in (_GNN if kind == "gnn_lsh" else _ATTENTION)}
    if kind == "attention":
        values["layer"] = "linear" if block.get("attention_type") == "linear" else "standard"
        # No file states its version. The final norm was off by default in v3.0.0, and on once the term was back.
        values["feed_forward"] = block.get("feed_forward", block.get("use_pre_layernorm"))
    try:
        return Architecture.model_validate({"layer": "gnn_lsh"} | values)
    except ValidationError as error:
        fault = error.errors()[0]
        raise Refusal(f"in its configuration, {fault['loc'][0]}: {fault['msg']}") from error
