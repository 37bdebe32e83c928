"""A lab's own Dagster instance: its settings, how it is opened, and which of its runs are ours."""
