"""Turns the lab's assets, marts and report into Dagster's assets."""
