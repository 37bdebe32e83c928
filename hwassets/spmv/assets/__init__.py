"""The assets for SpMV. They are the only part of the domain that uses the lab."""
