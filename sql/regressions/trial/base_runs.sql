-- The runs in history of some commits, on the devices in `candidates`.
SELECT device, moment_key, "commit", coalesce(placed_at, last_at) AS place
FROM run_places
WHERE role IN ('in order', 'fills a gap') AND device IN (SELECT device FROM candidates) AND $condition
