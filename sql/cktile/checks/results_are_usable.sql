-- Every source has a usable measurement, and no valid row has a caveat.
--
-- asset: gemm_latest
-- severity: warning
-- judges: FROM gemm_runs
SELECT
    r.device, r.config, s.path,
    count(*) FILTER (WHERE r.is_valid) AS valid_rows,
    count(r.caveat) AS rows_with_caveat,
    coalesce(min(r.caveat), min(r.invalid_reason)) AS example
FROM gemm_runs AS r
JOIN sources AS s USING (source_id)
WHERE source_id IN (SELECT source_id FROM gemm_runs WHERE NOT is_valid OR caveat IS NOT NULL)
GROUP BY r.device, r.config, s.path, source_id
HAVING valid_rows = 0 OR rows_with_caveat > 0
ORDER BY ALL
