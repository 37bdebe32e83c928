"""The assets for CK Tile. They are the only part of the domain that uses the lab."""
