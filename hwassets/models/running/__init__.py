"""How a model is run, in ONNX Runtime or PyTorch, and as which variants. Measuring and validation share it."""
