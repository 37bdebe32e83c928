-- Marks which of `candidates` to keep: the latest $kept points of each series, and one point for each of the $gap
-- moments before a series' latest. Those show whether a series that stopped long ago had been measured regularly.
WITH ranked AS MATERIALIZED (
    SELECT *, row_number() OVER (PARTITION BY series_key ORDER BY "at" DESC, arrival DESC, moment_key) AS back
    FROM candidates
),
witnesses AS (
    SELECT min(series_key) AS series_key, moment_key
    FROM ranked
    GROUP BY peers_key, moment_key
    QUALIFY min(back) > $kept AND min(min(back)) OVER (
        PARTITION BY peers_key ORDER BY max("at") DESC, max(arrival) DESC, moment_key
        ROWS BETWEEN $gap PRECEDING AND 1 PRECEDING
    ) = 1
)
SELECT peers_key, series_key, moment_key, is_held, NULL AS horizon FROM ranked WHERE back <= $kept
UNION ALL
SELECT peers_key, series_key, moment_key, is_held, NULL FROM ranked SEMI JOIN witnesses USING (series_key, moment_key)
UNION ALL
SELECT peers_key, NULL, NULL, NULL, max({"at": "at", ingested_at: ingested_at}) FROM ranked WHERE back > $kept GROUP BY peers_key
