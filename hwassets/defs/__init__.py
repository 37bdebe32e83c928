"""The adapter that shows a lab to Dagster: assets, jobs, sensors and resources. definitions.py lists them."""
