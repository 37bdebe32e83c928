"""Benchmark results of any kind: tables, benchmark tools, and numbers recorded from Python or a command."""
