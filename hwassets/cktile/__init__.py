"""CK Tile GEMM results: readers for every form that they come in, kernel names, the training set and plots."""
