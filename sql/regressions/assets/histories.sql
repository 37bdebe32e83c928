-- One row per wanted history and moment, oldest first, with the range of its repeats or else that of its rounding.
-- As in the search for changes, a moment without over half of a shape's most series has no best.
WITH repeats AS (
    SELECT series_key, moment_key, source, min(value) AS least, max(value) AS most, any_value(labels) AS labels,
        min(caveat) AS caveat
    FROM watched
    GROUP BY ALL
),
best AS (
    SELECT
        place, depth, device, series_key, moment_key, source, line, run_id, "at", rounding, failure,
        unit <> wanted_unit AS is_inverse, if(is_inverse, 1 / points.value, points.value) AS value,
        count(*) OVER moment AS n_series
    FROM points
    JOIN members USING (series_key)
    WINDOW moment AS (PARTITION BY place, moment_key)
    QUALIFY row_number() OVER (moment ORDER BY CASE better WHEN 'lower' THEN points.value ELSE -points.value END NULLS LAST) = 1
)
SELECT
    place, moment_key::VARCHAR AS moment, "at", coalesce(s.path, b.run_id) AS run, source, to_json(r.labels) AS labels,
    line, value,
    CASE WHEN value IS NOT NULL THEN least(if(is_inverse, 1 / r.most, r.least), value * (1 - rounding)) END AS low,
    CASE WHEN value IS NOT NULL THEN greatest(if(is_inverse, 1 / r.least, r.most), value * (1 + rounding)) END AS high,
    CASE WHEN value IS NULL THEN failure END AS failure, rounding,
    nullif(concat_ws('; ', r.caveat, (
        SELECT min(caveat) FROM throttled_runs AS t WHERE t.run_id = b.run_id AND t.device IN (b.device, 'unknown')
    )), '') AS caveat
FROM (FROM best QUALIFY 2 * n_series > max(n_series) OVER (PARTITION BY place)) AS b
JOIN repeats AS r USING (series_key, moment_key, source)
LEFT JOIN sources AS s ON s.source_id = b.run_id
QUALIFY row_number() OVER (PARTITION BY place ORDER BY "at" DESC, moment_key) <= depth
ORDER BY place, "at", moment_key
