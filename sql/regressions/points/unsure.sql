-- The peer groups whose kept points may no longer be the right ones, so that their history must be read.
-- That takes a series with under $needed points after the horizon, and either a change before the horizon or the loss of
-- one of that series' points.
WITH changes AS (
    SELECT peers_key, series_key, "at", ingested_at, sum(step) AS step
    FROM (
        SELECT peers_key, series_key, "at", ingested_at, -1 AS step FROM removed_marks
        UNION ALL
        SELECT peers_key, series_key, "at", ingested_at, 1 FROM candidates WHERE is_new
    )
    GROUP BY ALL
    HAVING sum(step) <> 0
),
series AS (
    SELECT
        peers_key,
        sum(is_recent::INT * is_present) AS n_recent,
        sum(is_recent::INT * step) < 0 AS has_lost,
        bool_or(NOT is_recent AND step <> 0) AS has_old_change
    FROM (
        SELECT *, ({"at": "at", ingested_at: ingested_at} > horizon) IS true AS is_recent
        FROM (
            SELECT peers_key, series_key, "at", ingested_at, 1 AS is_present, 0 AS step FROM candidates
            UNION ALL
            SELECT peers_key, series_key, "at", ingested_at, 0, step FROM changes
        )
        JOIN publishing.horizons USING (peers_key)
    )
    GROUP BY peers_key, series_key
)
SELECT peers_key
FROM series
GROUP BY peers_key
HAVING bool_or(n_recent < $needed AND has_lost) OR (bool_or(n_recent < $needed) AND bool_or(has_old_change))
