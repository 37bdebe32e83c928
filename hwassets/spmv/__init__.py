"""Sparse matrix-vector products: matrices, measurement, and records of other hosts."""
