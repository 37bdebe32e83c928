"""SpMV assets."""
