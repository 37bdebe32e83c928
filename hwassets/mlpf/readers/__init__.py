"""The readers of upstream's experiment folders and history files."""
