-- The points of the devices in `candidates`, up to each series' last run of the base or an earlier commit.
WITH own AS (
    FROM ($points) WHERE device IN (SELECT device FROM candidates)
)
SELECT own.*
FROM own
JOIN (SELECT series_key, max("at") AS cut FROM own SEMI JOIN base_runs USING (device, moment_key) GROUP BY series_key) USING (series_key)
WHERE "at" <= cut
