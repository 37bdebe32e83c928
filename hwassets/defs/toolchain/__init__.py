"""Kneron assets."""
