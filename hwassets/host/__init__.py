"""This machine: its lock, its GPUs, its power meters, and the processes that hwassets starts on it."""
