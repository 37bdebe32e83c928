"""The Dagster adapter: it turns the lab's assets and checks into Dagster's, and is the only code that imports it."""
