"""The assets for MLPF. They are the only part of the domain that uses the lab."""
