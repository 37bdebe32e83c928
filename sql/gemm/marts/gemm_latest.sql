-- One row per device, config, kernel and shape: its latest result, so that an old compiler's numbers do not win.
-- That result may be invalid, and then hides the older ones. Rows with no shape are left out.
--
-- withdrawn: Why the result no longer counts, though it is the kernel's latest; NULL if it does.
WITH newest AS (
    -- A window over every row of a long history would be several times slower.
    SELECT device, config, m, n, k, batch_count, kernel_name, split_k, variant, max(place) AS place
    FROM gemm_history
    GROUP BY ALL
),
latest AS NOT MATERIALIZED (
    SELECT r.*
    FROM gemm_history AS r
    -- For a semi join, DuckDB would hold the whole history.
    JOIN newest AS w
        ON r.device = w.device AND r.m = w.m AND r.n = w.n AND r.k = w.k AND r.place = w.place
        AND r.config IS NOT DISTINCT FROM w.config AND r.kernel_name IS NOT DISTINCT FROM w.kernel_name
        AND r.split_k IS NOT DISTINCT FROM w.split_k AND r.variant IS NOT DISTINCT FROM w.variant
        AND r.batch_count IS NOT DISTINCT FROM w.batch_count
    JOIN sources AS s USING (source_id)
    QUALIFY row_number() OVER (
        PARTITION BY r.device, r.config, r.m, r.n, r.k, r.batch_count, r.kernel_name, r.split_k, r.variant
        ORDER BY s.ingested_at DESC, s.path DESC, r.source_line DESC
    ) = 1
),
winners AS (
    -- A tuner keeps a winner for each set of strides and other settings that it was asked for.
    SELECT
        r.device, config, m, n, k, batch_count, library, r.run_id, source_id, source_line, place,
        regexp_extract_all(coalesce(r.variant, ''), '\b(?:ld|beta|rotating_buffer|flush|bias_type)=\S+') AS settings
    FROM gemm_history AS r
    JOIN sources AS s USING (source_id)
    WHERE is_winner
    QUALIFY row_number() OVER (
        PARTITION BY r.device, config, m, n, k, batch_count, settings
        ORDER BY place DESC, s.ingested_at DESC, s.path DESC, source_line DESC
    ) = 1
),
gone AS (
    -- The subject is taken apart here, for the few, rather than put together for every result.
    SELECT DISTINCT
        device, config, origin, split_part(subject, ' ' || scope, 1) AS kernel_name,
        split_part(subject, ' ' || scope, 2) AS options,
        regexp_extract(scope, '(\d+)x(\d+)x(\d+)\D*(\d*)', ['m', 'n', 'k', 'batch_count']) AS shape
    FROM series_verdicts
    WHERE domain = 'cktile' AND is_gone
)
SELECT
    r.* EXCLUDE (place),
    CASE
        -- The tables of one run do not replace each other.
        WHEN r.place <= w.place AND (r.run_id <> w.run_id OR (r.source_id = w.source_id AND r.source_line < w.source_line))
            -- hipBLASLt's pick says nothing of the named kernels that it did not try.
            AND (w.library IS DISTINCT FROM 'hipblaslt' OR r.is_winner OR starts_with(r.kernel_name, 'choice_'))
            THEN 'a later tuning chose another kernel'
        WHEN starts_with(r.caveat, 'it is faster than') THEN r.caveat
        WHEN g.device IS NOT NULL THEN 'it is missing from the last three whole runs of its shape'
    END AS withdrawn
FROM latest AS r
LEFT JOIN winners AS w ON w.device = r.device AND w.config = r.config AND w.m = r.m AND w.n = r.n AND w.k = r.k
    AND w.batch_count IS NOT DISTINCT FROM r.batch_count
    AND w.settings = regexp_extract_all(coalesce(r.variant, ''), '\b(?:ld|beta|rotating_buffer|flush|bias_type)=\S+')
LEFT JOIN gone AS g
    ON g.device = r.device AND g.config = r.config AND g.origin = r.origin AND g.kernel_name = r.kernel_name
    AND try_cast(g.shape.m AS BIGINT) = r.m AND try_cast(g.shape.n AS BIGINT) = r.n AND try_cast(g.shape.k AS BIGINT) = r.k
    AND try_cast(g.shape.batch_count AS BIGINT) IS NOT DISTINCT FROM r.batch_count
    AND g.options = concat(' split_k=' || nullif(r.split_k, 1), ' ' || r.variant)
