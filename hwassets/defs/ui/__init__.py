"""What `hwassets up` runs: Dagster's own development server, open only to the lab's users."""
