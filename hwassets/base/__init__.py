"""What the lab and the domains share: table declarations, the reader protocol, errors and text decoding."""
