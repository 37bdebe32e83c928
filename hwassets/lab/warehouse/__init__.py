"""Publishing: brings warehouse.duckdb up to the store, with its marts. It offers a hook, and judges nothing."""
