"""The factory for a transformers model that is named by its place on the Hugging Face hub, or by its folder."""

import inspect
from collections.abc import Sequence
from typing import Any

import torch

from hwassets.base.errors import HwassetsError
from hwassets.models.subject import Subject

_TEXTS = (
    "The film was a delight.",
    "Nobody in the town could remember a colder winter, and the river stayed frozen until April.",
)


def build(name: str, checkpoint: str | None = None, revision: str = "main", texts: Sequence[str] = _TEXTS) -> Subject:
    """With `checkpoint`, a folder from `save_pretrained`, the name gives only the tokenizer."""
    try:
        import transformers
    except ImportError as error:
        raise HwassetsError("a hub name needs transformers: pip install 'hwassets[hub]'") from error
    place: dict[str, Any] = {} if checkpoint else {"revision": revision}
    config = transformers.AutoConfig.from_pretrained(checkpoint or name, **place)
    kind = getattr(transformers, (config.architectures or ["AutoModel"])[0], None)
    if kind is None or config.is_encoder_decoder:
        raise HwassetsError(f"{name} is an encoder-decoder, or has no class in transformers; write a factory for it")
    config.use_cache = False
    model, loading = kind.from_pretrained(checkpoint or name, config=config, output_loading_info=True, **place)
    if lacking := sorted(loading["missing_keys"]):
        raise HwassetsError(f"{checkpoint or name} has no weights for {lacking[0]}, which would be random")
    if model.main_input_name == "input_ids":
        return Subject.of(
            model, _tokenized(transformers.AutoTokenizer.from_pretrained(name, revision=revision), model, texts)
        )
    if model.main_input_name == "pixel_values":
        side = getattr(config, "image_size", 224)
        shape = (1, getattr(config, "num_channels", 3), *((side, side) if isinstance(side, int) else side))
        return Subject.of(model, [{"pixel_values": torch.randn(shape)} for _ in range(2)])
    raise HwassetsError(
        f"{name} takes {model.main_input_name}, which is neither text nor a picture; write a factory for it"
    )


def _tokenized(tokenize: Any, model: Any, texts: Sequence[str]) -> list[dict[str, torch.Tensor]]:
    """The first call is traced. It has all texts and so some padding, or the trace might leave out the mask."""
    tokenize.pad_token = tokenize.pad_token or tokenize.eos_token
    taken = inspect.signature(model.forward).parameters
    calls = [
        tokenize(batch, padding=True, padding_side="right", return_tensors="pt") for batch in (list(texts), *texts)
    ]
    return [{name: values for name, values in call.items() if name in taken} for call in calls]
