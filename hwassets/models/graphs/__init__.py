"""What an ONNX graph says without being run: its inputs, parts, shapes and MACs."""
