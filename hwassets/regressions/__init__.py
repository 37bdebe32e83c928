"""Judges every domain's series against their own history: the gate, findings, acceptances, notices and `compare`.

The rules of a verdict are SQL, in sql/regressions/marts/. search/ finds lasting changes in numbers, and state/ keeps
what those rules read in step with each publish.
"""
