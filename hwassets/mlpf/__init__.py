"""MLPF, the particle-flow model of github.com/jpata/particleflow at v3.1: its network, data, training and files."""
