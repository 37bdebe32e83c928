"""Estimates an artifact's latency, energy and period on a target, without running it."""
