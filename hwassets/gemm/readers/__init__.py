"""One reader for each tool's GEMM results. formats.py lists them, and log_formats.py those of printed logs."""
