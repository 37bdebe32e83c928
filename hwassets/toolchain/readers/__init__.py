"""The readers of the reports that Kneron's toolchain writes."""
