"""What is kept in the warehouse for each series, so that no verdict reads the whole history.

hook.py brings it up to date inside every publish. No rule of a verdict belongs here.
"""
