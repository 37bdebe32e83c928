"""One reader for each tool's GEMM results. formats.py lists them, and console_logs.py those of printed logs."""
