-- The main branches' points of each device in `candidates`, followed by each series' latest candidate.
WITH latest AS (
    FROM candidates QUALIFY row_number() OVER (PARTITION BY series_key ORDER BY "at" DESC, source) = 1
),
history AS (
    FROM publishing.series_points WHERE device IN (SELECT device FROM candidates)
)
FROM history
UNION ALL BY NAME
SELECT * REPLACE (
    -- Main may have moved on since the branch was measured.
    "at" + greatest(INTERVAL 0 DAYS, (SELECT max("at") FROM history) + INTERVAL 1 SECOND - min("at") OVER ()) AS "at",
    hash(run_id, 'trial') AS moment_key
)
FROM latest
