"""Exports a PyTorch model to ONNX, and measures each variant's error against PyTorch."""
