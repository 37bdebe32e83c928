-- One row per series that was measured regularly, and that the later runs of the series beside it have left out.
--
-- refresh: series_points by device
-- run_id: The latest run that left it out.
-- n_runs: How many runs have.
-- successor: What took its place, if the subject is now measured in another unit or with other code.
-- series_key: Internal: a hash of the series.
WITH series AS MATERIALIZED (
    SELECT
        series_key, any_value(hash(device)) AS device_key,
        max_by({moment_key: moment_key, run_id: run_id, "at": "at"}, ("at", source), 26) AS recent
    FROM series_points
    GROUP BY series_key
),
moments AS MATERIALIZED (
    SELECT device_key, moment.moment_key, max(n_later) AS n_later, max_by(latest.run_id, (latest."at", latest.run_id)) AS run_id
    FROM (SELECT device_key, unnest(recent) AS moment, generate_subscripts(recent, 1) - 1 AS n_later, recent[1] AS latest FROM series)
    GROUP BY ALL
),
subjects AS NOT MATERIALIZED (
    SELECT *, hash(domain, device, config, subject, origin) AS subject_key
    FROM series_verdicts
    JOIN series USING (series_key)
),
-- The only series of its runs has none beside it, so a new series of its subject counts too.
succeeded AS (
    SELECT
        old.series_key, max(len(new.recent)) AS n_later, max_by(new.run_id, new.series_key) AS run_id,
        max_by(
            CASE WHEN old.version IS DISTINCT FROM new.version THEN 'its code has changed' ELSE printf('its unit went from %s to %s', old.unit, new.unit) END,
            new.series_key
        ) AS successor
    FROM (SELECT subject_key, series_key, recent, version, unit FROM subjects) AS old
    JOIN (SELECT subject_key, series_key, recent, version, unit, run_id FROM subjects) AS new USING (subject_key)
    WHERE new.recent[-1]."at" > old.recent[1]."at" AND (new.unit <> old.unit OR new.version IS DISTINCT FROM old.version)
    GROUP BY old.series_key
)
SELECT
    domain, device, config, subject, metric, unit, origin, coalesce(succeeded.run_id, own.run_id) AS run_id,
    coalesce(succeeded.n_later, own.n_later) AS n_runs, successor, series_key
FROM subjects AS s
JOIN moments AS own ON (own.device_key, own.moment_key) = (s.device_key, recent[1].moment_key)
JOIN moments AS third ON (third.device_key, third.moment_key) = (s.device_key, recent[3].moment_key)
LEFT JOIN succeeded USING (series_key)
WHERE status <> 'ignored' AND (
    successor IS NOT NULL OR (own.n_later > 0 AND third.n_later <= own.n_later + 3 AND status NOT IN ('missing', 'retired'))
)
