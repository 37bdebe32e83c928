"""The assets for Kneron's toolchain. They are the only part of the domain that uses the lab."""
