"""GEMM results of CK Tile and other tools, and the kernel picker. Its command and stored names say `cktile`."""
