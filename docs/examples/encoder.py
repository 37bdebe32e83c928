from transformers import AutoModel, AutoTokenizer

from hwassets.models import Subject


def build(name: str, texts: list[str]) -> Subject:
    tokenize = AutoTokenizer.from_pretrained(name)
    return Subject.of(AutoModel.from_pretrained(name), [tokenize(text, return_tensors="pt") for text in texts])
