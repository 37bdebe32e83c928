"""The adapter that shows a lab to Dagster. Only it and definitions.py import Dagster."""
