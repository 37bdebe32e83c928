"""Chooses GEMM kernels from measured results: the best for a shape, and the few that cover all shapes."""
