"""Proves an artifact free of races and deadlocks, or names one."""
