"""Runs any command and measures what it costs: its time, its memory and its energy."""
