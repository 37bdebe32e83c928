"""The readers of PIM artifacts and of pimsim-nn's output."""
