"""Runs an artifact: on real values in our own machine, or in an outside simulator."""
