"""The readers of matrix files, SpMV records and recorded power traces."""
