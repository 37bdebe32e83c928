"""The assets for any model. They are the only part of the domain that uses the lab."""
