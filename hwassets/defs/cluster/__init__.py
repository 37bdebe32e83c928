"""Several hosts, on Celery. Its modules need the `cluster` extra, and load only if hwassets.toml has [cluster]."""
