"""Readers for the GEMM results of other tools than CK Tile's, and for a plain table of them."""
