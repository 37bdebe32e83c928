-- The latest moments of each series among some results, up to its device's last run in `base_runs`.
WITH results AS NOT MATERIALIZED (
    FROM ($results)
    JOIN (SELECT device, max(place) AS cut FROM base_runs GROUP BY device) USING (device)
    WHERE measured_at <= cut
)
FROM results
-- Without IS true this becomes a semi join, for which DuckDB holds the whole history.
WHERE (hash(series_key, moment_key) IN (
    SELECT hash(series_key, moment_key)
    FROM results
    GROUP BY series_key, moment_key
    QUALIFY row_number() OVER (PARTITION BY series_key ORDER BY max(measured_at) DESC, moment_key) <= $needed
)) IS true
