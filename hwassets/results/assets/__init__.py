"""The asset of benchmark results, and the storing of what `record` and `measure` give."""
