"""Processing-in-memory programs: reading, verifying, estimating, compiling and simulating them."""
