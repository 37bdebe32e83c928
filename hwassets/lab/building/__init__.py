"""What an asset is, when one of its partitions is out of date, and how that is built. Nothing here imports Dagster."""
