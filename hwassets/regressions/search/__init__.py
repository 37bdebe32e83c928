"""Finds lasting changes in noisy series. It knows only numbers; docs/regression-method.md describes how."""

METHOD_VERSION = 1
"""Raise it with any change to what is found, so that every lab's history is searched again."""
