-- One row per device, matrix, dtype and criterion: the best format, backend and threads. Energy is ranked only within
-- one meter and domain, and has no row where a config that is faster than its winner has no energy figure.
--
-- criterion: time or energy.
-- n_candidates: The configs that were ranked.
-- margin: How much more the second best takes, as a share.
-- tied_with: The configs that take less than 3% more, or less than twice the two records' combined spread. NULL if it is clearly best.
WITH candidates AS (
    SELECT 'time' AS criterion, NULL AS ranked_meter, NULL AS ranked_domain, time_per_spmv_ms AS cost, time_spread AS spread, *
    FROM spmv_latest
    QUALIFY row_number() OVER (PARTITION BY device, config ORDER BY measured_at DESC, source_line DESC) = 1
    UNION ALL
    SELECT 'energy', meter, domain, energy_per_spmv_mj, energy_spread, *
    FROM spmv_latest
    WHERE energy_j IS NOT NULL
),
unmetered AS (
    SELECT device, matrix, stored, dtype, min(time_per_spmv_ms) AS unmetered_ms
    FROM spmv_latest AS r
    ANTI JOIN (FROM spmv_latest WHERE energy_j IS NOT NULL) AS metered USING (device, config)
    GROUP BY ALL
)
SELECT
    device, matrix, dtype, criterion, format, backend, threads, time_per_spmv_ms, energy_per_spmv_mj, meter, domain,
    count(*) OVER rivals AS n_candidates,
    lead(cost) OVER (rivals ORDER BY cost, config) / cost - 1 AS margin,
    time_spread, energy_spread, gflops, nj_per_entry, stored, config, caveat, origin, matrix_origin, measured_at,
    source_id, source_line, materialization_id, energy_reason, out_of_date,
    nullif(array_to_string([
        rival.config FOR rival IN list({config: config, cost: cost, spread: spread}) OVER rivals
        IF rival.config <> c.config
            AND rival.cost / c.cost - 1 < greatest(0.03, 2 * sqrt(coalesce(c.spread, 0) ** 2 + coalesce(rival.spread, 0) ** 2))
    ].list_sort(), ', '), '') AS tied_with
FROM candidates AS c
WINDOW rivals AS (PARTITION BY device, matrix, stored, dtype, criterion, ranked_meter, ranked_domain)
QUALIFY row_number() OVER (rivals ORDER BY cost, config) = 1 AND (criterion = 'time' OR NOT EXISTS (
    FROM unmetered AS u
    WHERE (u.device, u.matrix, u.stored, u.dtype) IS NOT DISTINCT FROM (c.device, c.matrix, c.stored, c.dtype)
        AND unmetered_ms < c.time_per_spmv_ms
))
