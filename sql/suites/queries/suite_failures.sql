-- The runs of suites that failed, the latest first, with the end of their output.
SELECT measured_at, device, config, left("commit", 12) AS "commit", failed_in, failure, output, materialization_id AS id
FROM suite_runs
WHERE failure IS NOT NULL
ORDER BY measured_at DESC
