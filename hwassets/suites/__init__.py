"""A *suite* is a lab's own benchmark: a command, and the commits, parameters and devices to run it on.

What it writes enters the lab as sources, so nothing below knows of suites. This package runs them for history
(`asset`), sets two commits side by side (`turns`, `gate`), and finds the cause of a change (`bisecting`).
"""
