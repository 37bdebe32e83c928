"""Judges each series against its own history. The rule is the SQL in sql/regressions/."""
