-- Every source has a usable measurement, and no valid row has a caveat.
--
-- asset: gemm_latest
-- severity: warning
-- each: {path} has {valid_rows} valid rows of {config}, and {rows_with_caveat} with a caveat: {example}
-- advice: The columns invalid_reason and caveat of gemm_runs explain each row.
-- judges: FROM gemm_runs
SELECT
    r.device, r.config, s.path,
    sum(r.n_valid)::BIGINT AS valid_rows,
    sum(r.n_caveats)::BIGINT AS rows_with_caveat,
    coalesce(min(r.caveat), min(r.invalid_reason)) AS example
FROM gemm_sources AS r
JOIN sources AS s USING (source_id)
GROUP BY r.device, r.config, s.path, source_id
HAVING valid_rows = 0 OR rows_with_caveat > 0
ORDER BY ALL
