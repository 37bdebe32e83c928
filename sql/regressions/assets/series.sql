-- Every watched series, and the best of each shape that has changed. Those that need attention come first.
WITH changed AS (
    SELECT
        domain, device, config, subject, scope, metric, unit, origin, bool_or(fails) AS is_open,
        max_by(coalesce(now_worse_by, worse_by), first_at) FILTER (WHERE fails) AS size
    FROM changes
    GROUP BY ALL
)
SELECT
    domain, device, config, subject, scope, metric, unit, origin,
    CASE WHEN is_open THEN 'open change' ELSE status END AS status,
    value, worse_by, size AS open_change, concat(source, ':' || source_line) AS source
FROM (
    -- Of a benchmark whose code has changed, only the latest version is listed.
    FROM series_verdicts QUALIFY version IS NULL OR measured_at = max(measured_at) OVER (PARTITION BY peers_key)
) AS v
FULL JOIN changed USING (domain, device, config, subject, scope, metric, unit, origin)
WHERE ($subject IS NULL OR contains(subject, $subject::VARCHAR)) AND ($metric IS NULL OR metric = $metric)
    AND ($device IS NULL OR device = $device) AND ($config IS NULL OR config = $config)
ORDER BY
    subject = $subject DESC, (is_open OR v.status IN ('regressed', 'invalid', 'missing')) IS true DESC, is_open IS NOT NULL DESC,
    n_history > 0 DESC, CASE WHEN is_open THEN size ELSE v.worse_by END DESC, device, config, subject, metric
