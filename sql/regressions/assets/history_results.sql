-- The `results` of each member's latest moments.
FROM results
SEMI JOIN (
    SELECT series_key, moment_key
    FROM (SELECT series_key, moment_key, max(measured_at) AS "at" FROM results SEMI JOIN members USING (series_key) GROUP BY ALL)
    JOIN (SELECT series_key, max(depth) AS depth FROM members GROUP BY series_key) USING (series_key)
    QUALIFY row_number() OVER (PARTITION BY series_key ORDER BY "at" DESC, moment_key) <= depth
) USING (series_key, moment_key)
