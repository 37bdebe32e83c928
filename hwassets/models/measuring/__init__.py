"""Times, profiles and compares imported ONNX files, with the rule by which two of them agree."""
