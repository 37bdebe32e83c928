"""PIM assets."""
