"""What Dagster is told of the lab: materializations, check results, metadata and the log of a run."""
