"""Mends and tidies a store: `rebuild`, `repair` and `gc`."""
