"""The assets for GEMM results. They are the only part of the domain that uses the lab."""
