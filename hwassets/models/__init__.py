"""Any model: checkpoints, ONNX files, export, validation against PyTorch, benchmarks and their plots."""

from hwassets.models.subject import Event, Subject

__all__ = ["Event", "Subject"]
