"""The assets for PIM. They are the only part of the domain that uses the lab."""
