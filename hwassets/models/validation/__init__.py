"""Exports a PyTorch model to ONNX, and judges each variant's outputs against PyTorch's."""
