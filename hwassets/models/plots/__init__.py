"""The plots of training runs, validations and sweeps."""
