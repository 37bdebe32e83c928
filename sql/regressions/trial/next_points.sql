-- Each series' latest candidate, as a run that comes after all of main's.
SELECT * EXCLUDE (labels) REPLACE (
    (SELECT coalesce(max("at"), 'epoch') + INTERVAL 1 SECOND FROM publishing.series_points) AS "at",
    0 AS moment_key
)
FROM candidates
QUALIFY row_number() OVER (PARTITION BY series_key ORDER BY "at" DESC, source) = 1
