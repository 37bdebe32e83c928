"""The parts of the results domain that use the lab."""
