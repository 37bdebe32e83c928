-- The watched figures, with three hashes. They only choose which points are kept, and no verdict groups by them.
-- A peer group is the series that one run measures together, such as the kernels of a shape.
-- A moment is a named run. Without a name, each addition to a file that keeps growing is one.
SELECT
    *,
    coalesce(source_id, materialization_id) AS source,
    CASE WHEN run_id = source_id THEN measured_at END AS addition,
    hash(domain, device, config, scope, origin, metric) AS peers_key,
    hash(domain, device, config, scope, origin, metric, subject, unit, better) AS series_key,
    hash(run_id, addition) AS moment_key
FROM measurements
WHERE is_watched
