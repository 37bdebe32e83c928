"""Publishing the store into DuckDB: tables, marts, snapshots and exports."""
