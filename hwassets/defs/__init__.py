"""Assets, checks, partitions, resources and the sensor. The only code that imports Dagster."""
