-- Marks which of `candidates` to keep: the latest $kept points of each series. Then follows each series' horizon.
WITH ranked AS MATERIALIZED (
    SELECT *, row_number() OVER (PARTITION BY series_key ORDER BY "at" DESC, arrival DESC, moment_key) AS back
    FROM candidates
)
SELECT peers_key, series_key, moment_key, is_held, NULL AS horizon FROM ranked WHERE back <= $kept
UNION ALL
SELECT peers_key, series_key, NULL, NULL, {"at": "at", ingested_at: ingested_at} FROM ranked WHERE back = $kept + 1
