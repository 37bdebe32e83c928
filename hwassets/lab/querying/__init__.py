"""Reads the warehouse: named queries, lineage, `status`, and the running of checks.

A check itself is a SQL file, in sql/DOMAIN/checks/.
"""
