-- The watched figures, with the hashes that tell tracks, peer groups, series and moments apart.
-- A track is all that one device measures of a metric.
-- A peer group is the series that one run measures together, such as the kernels of a shape.
-- A moment is a named run. Without a name, each addition to a file that keeps growing is one.
SELECT
    *,
    coalesce(source_id, materialization_id) AS source,
    CASE WHEN labels['branch'] NOT IN (FROM main_branches) THEN labels['branch'] END AS other_branch,
    CASE WHEN run_id = source_id THEN measured_at END AS addition,
    (hash(domain, device, origin, metric) >> 1)::BIGINT AS track_key,
    hash(domain, device, config, scope, origin, metric) AS peers_key,
    hash(domain, device, config, scope, origin, metric, subject, unit, better) AS series_key,
    hash(run_id, addition) AS moment_key
FROM measurements
WHERE is_watched
