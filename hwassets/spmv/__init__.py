"""Sparse matrix-vector products: matrices, power meters, measurement, and records of other hosts."""
