"""Times, profiles and compares ONNX models."""
