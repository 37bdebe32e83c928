"""Carries sources and measured results from one lab to another, in a tar archive."""
