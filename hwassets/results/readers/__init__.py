"""One reader for each benchmark tool, and one for a plain table. All give rows of `benchmark_results`."""
