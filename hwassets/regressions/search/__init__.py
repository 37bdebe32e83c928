"""Finds lasting changes in noisy series. It knows only numbers; docs/regression-method.md describes the method.

A *point* is one series' value in one run, as a logarithm. A *level* is the value that a series keeps for a while, and a
*move* takes it from one level to another: a *step* at once, a *drift* over several runs. Read the modules in this
order: points, levels, moves, fitting, detection.
"""

METHOD_VERSION = 3
"""Raise it with any change to what is found, so that every lab's history is searched again."""
