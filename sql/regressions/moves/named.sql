-- The rows of series_moves for what the search has `found`: its keys become names, and its points get their labels.
WITH ends AS (
    SELECT
        series_key AS series, peers_key, epoch_us(measured_at) AS "at", domain, device, config, scope, origin, subject, metric, unit,
        better, run_id, measured_at, source, labels
    FROM watched
    WHERE (series, "at") IN (SELECT (unnest(series), unnest(times)) FROM found)
    QUALIFY row_number() OVER (PARTITION BY series, "at" ORDER BY source, source_line) = 1
)
SELECT
    first.domain, first.device, first.config, first.metric, first.origin, first.scope, first.unit, first.better,
    CASE WHEN key = found.series[2] THEN first.subject ELSE 'best ' || first.scope END AS subject,
    kind, level_before, level_after, rounding,
    good.run_id AS last_good_run, good.measured_at AS last_good_at, good.source AS last_good_source,
    good.labels AS last_good_labels,
    first.run_id AS first_run, first.measured_at AS first_at, first.source AS first_source, first.labels['commit'] AS first_commit,
    reached.measured_at AS reached_at, reached.labels AS reached_labels,
    false AS is_inherited,
    track AS track_key, key AS series_key, first.peers_key, period
FROM found
JOIN ends AS good ON (good.series, good."at") = (found.series[1], times[1])
JOIN ends AS first ON (first.series, first."at") = (found.series[2], times[2])
JOIN ends AS reached ON (reached.series, reached."at") = (found.series[3], times[3])
