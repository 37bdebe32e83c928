"""Reading the warehouse: queries, checks, lineage and comparisons."""
