"""Assets of MLPF and of any other model."""
