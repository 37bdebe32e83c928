-- The peer groups whose kept points may no longer be the right ones, so that their history must be read.
-- That takes a series with under $needed points after its horizon, and either a change before that or a lost point.
WITH changes AS (
    SELECT series_key, "at", ingested_at, sum(step) AS step
    FROM (
        SELECT series_key, "at", ingested_at, -1 AS step FROM removed_marks
        UNION ALL
        SELECT series_key, "at", ingested_at, 1 FROM candidates WHERE is_new
    )
    GROUP BY ALL
    HAVING sum(step) <> 0
)
SELECT DISTINCT peers_key
FROM (
    SELECT *, {"at": "at", ingested_at: ingested_at} > horizon AS is_recent
    FROM (
        SELECT series_key, "at", ingested_at, 1 AS is_present, 0 AS step FROM candidates
        UNION ALL
        SELECT series_key, "at", ingested_at, 0, step FROM changes
    )
    JOIN publishing.horizons USING (series_key)
)
GROUP BY peers_key, series_key
HAVING sum(is_recent::INT * is_present) < $needed AND (sum(is_recent::INT * step) < 0 OR bool_or(NOT is_recent AND step <> 0))
