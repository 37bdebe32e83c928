-- Each benchmark result. Runs that share a time are set a microsecond apart, to keep them in their file's order.
SELECT * REPLACE (measured_at + to_microseconds(run_order) AS measured_at) FROM benchmark_results
