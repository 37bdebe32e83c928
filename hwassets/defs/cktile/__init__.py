"""CK Tile assets."""
