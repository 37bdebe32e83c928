-- No model's newest version is clearly slower than the one before. The label slower=accepted lets it be.
-- It judges while the earlier versions have under 5 results; from then on, no_run_regressed does.
--
-- asset: model_targets
-- severity: error
-- each: {file} on {device} ({subject}) takes {cause}
-- advice: If that is intended, run `hwassets relabel FILE --label slower=accepted`.
-- judges: SELECT device FROM onnx_benchmarks GROUP BY device, coalesce(labels['version_of'], model, config), inputs, threads HAVING count(DISTINCT model_source_id) > 1 AND count(coalesce(labels['version_of'], labels['version'], nullif(model, config))) > 0
WITH results AS (
    SELECT
        m.device, m.subject, m.origin, m.measured_at, m.labels, m.caveat, b.config, model_source_id,
        latency_min_ms, latency_p50_ms, latency_p90_ms,
        model_source_id = first_value(model_source_id) OVER (
            PARTITION BY m.device, m.subject, m.origin ORDER BY m.measured_at DESC
        ) AS is_newest
    FROM measurements AS m
    JOIN onnx_benchmarks AS b ON b.materialization_id = m.materialization_id AND latency_p50_ms = value
    WHERE domain = 'models' AND metric = 'latency_p50_ms' AND coalesce(m.labels['branch'] IN (FROM main_branches), true)
),
sides AS (
    SELECT *, count(*) OVER side AS n_results
    FROM results
    WINDOW side AS (PARTITION BY device, subject, origin, is_newest)
    QUALIFY measured_at = max(measured_at) OVER side
)
SELECT
    n.device, n.config, subject, s.path AS file,
    printf('%.4g ms, where the version before took %.4g', n.latency_p50_ms, o.latency_p50_ms)
        || coalesce(' (' || regexp_replace(n.caveat, ':[^;]*', '', 'g') || ')', '') AS cause
FROM (FROM sides WHERE is_newest) AS n
JOIN (FROM sides WHERE NOT is_newest) AS o USING (device, subject, origin)
JOIN sources AS s ON s.source_id = n.model_source_id
WHERE (coalesce(n.labels['version_of'], n.labels['version']) IS NOT NULL OR n.config <> o.config)
    AND o.n_results < 5
    AND n.latency_p50_ms > 1.25 * o.latency_p50_ms
    AND n.latency_min_ms > o.latency_p90_ms
    AND n.labels['slower'] IS DISTINCT FROM 'accepted'
ORDER BY ALL
