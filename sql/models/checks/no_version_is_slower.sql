-- No model's newest version is clearly slower than the one before. The label slower=accepted lets it be.
-- It judges while the earlier versions have under 5 results; from then on, no_run_regressed does.
--
-- asset: onnx_history
-- severity: error
-- judges: SELECT device FROM onnx_history WHERE coalesce(labels['version_of'], labels['version']) IS NOT NULL OR model <> config QUALIFY min(model_source_id) OVER (PARTITION BY device, subject) <> model_source_id OR max(model_source_id) OVER (PARTITION BY device, subject) <> model_source_id
WITH results AS (
    SELECT *, last_value(model_source_id) OVER whole AS newest
    FROM onnx_history
    WHERE coalesce(labels['branch'] IN (FROM main_branches), true) AND failure IS NULL
    WINDOW whole AS (
        PARTITION BY device, subject, origin ORDER BY measured_at ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING
    )
),
sides AS (
    SELECT *, count(*) OVER side AS n_results
    FROM results
    WINDOW side AS (PARTITION BY device, subject, origin, model_source_id = newest)
    QUALIFY measured_at = max(measured_at) OVER side
)
SELECT
    device, subject, s.path AS file,
    printf('%.4g ms, where the version before took %.4g', n.latency_p50_ms, o.latency_p50_ms) AS cause,
    split_part(n.caveat, ':', 1) AS caveat
FROM (FROM sides WHERE model_source_id = newest) AS n
JOIN (FROM sides WHERE model_source_id <> newest) AS o USING (device, subject, origin)
JOIN sources AS s ON s.source_id = n.model_source_id
WHERE (coalesce(n.labels['version_of'], n.labels['version']) IS NOT NULL OR n.config <> o.config)
    AND o.n_results < 5
    AND n.latency_p50_ms > 1.25 * o.latency_p50_ms
    AND n.latency_min_ms > o.latency_p90_ms
    AND n.labels['slower'] IS DISTINCT FROM 'accepted'
ORDER BY ALL
