"""One reader for each tool's GEMM results. formats.py lists them in the order in which they are tried."""
