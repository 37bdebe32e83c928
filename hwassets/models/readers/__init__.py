"""The readers of checkpoints, ONNX files, Hugging Face folders and validation summaries. None runs a model."""
