-- One row per device, config, kernel and shape: its latest result, so that an old compiler's numbers do not win.
-- That result may be invalid, and then hides the older ones. Rows with no shape are left out.
WITH newest AS (
    -- A window over every row of a long history would be several times slower.
    SELECT device, config, m, n, k, kernel_name, split_k, variant, max(measured_at) AS measured_at
    FROM gemm_runs
    GROUP BY ALL
)
SELECT r.*
FROM gemm_runs AS r
SEMI JOIN newest AS w
    ON r.device = w.device AND r.m = w.m AND r.n = w.n AND r.k = w.k AND r.measured_at = w.measured_at
    AND r.config IS NOT DISTINCT FROM w.config AND r.kernel_name IS NOT DISTINCT FROM w.kernel_name
    AND r.split_k IS NOT DISTINCT FROM w.split_k AND r.variant IS NOT DISTINCT FROM w.variant
JOIN sources AS s USING (source_id)
QUALIFY row_number() OVER (
    PARTITION BY r.device, r.config, r.m, r.n, r.k, r.kernel_name, r.split_k, r.variant
    ORDER BY s.ingested_at DESC, s.path DESC, r.source_line DESC
) = 1
