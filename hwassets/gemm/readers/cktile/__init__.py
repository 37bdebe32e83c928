"""The readers of CK Tile's own output: logs, CSV, JSON and Parquet."""
