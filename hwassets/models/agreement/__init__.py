"""Whether two runs of a model agree. One rule serves an export against PyTorch, and a file against another."""
