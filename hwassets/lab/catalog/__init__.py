"""Loads a lab's domains and plugins into a catalog, checks that they fit together, and lists their tables."""
