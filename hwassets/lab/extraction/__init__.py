"""Runs the domains' readers on the stored copy of a source, and stores the rows. No file format is known here."""
