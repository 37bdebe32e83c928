-- The `results` of each member's latest moments.
FROM results
-- Without IS true these become semi joins, for which DuckDB holds the whole history.
WHERE (hash(series_key, moment_key) IN (
    SELECT hash(series_key, moment_key)
    FROM (
        SELECT series_key, moment_key, max(measured_at) AS "at"
        FROM results
        WHERE (series_key IN (SELECT series_key FROM members)) IS true
        GROUP BY ALL
    )
    JOIN (SELECT series_key, max(depth) AS depth FROM members GROUP BY series_key) USING (series_key)
    QUALIFY row_number() OVER (PARTITION BY series_key ORDER BY "at" DESC, moment_key) <= depth
)) IS true
