"""Turns what any reader found into rows of `gemm_runs`, so that one result is the same row from every tool."""
