-- The watched figures, with the hashes that tell tracks, peer groups, series and moments apart.
-- A track is all that one device measures of a metric.
-- A peer group is the series that one run measures together, such as the kernels of a shape.
-- A moment is a run. If it has no name of its own, or only that of its commit, each time of measuring is one.
-- Here `measured_at` is the moment's place in history, and `clock_at` is what the clock said.
SELECT
    m.* REPLACE (coalesce(late.placed_at, m.measured_at) AS measured_at),
    m.measured_at AS clock_at,
    other_branch IS NULL AND (late.role IS NULL OR late.role = 'fills a gap') AS is_in_history
FROM (
    SELECT
        *,
        coalesce(source_id, materialization_id) AS source,
        CASE WHEN labels['branch'] NOT IN (FROM main_branches) THEN labels['branch'] END AS other_branch,
        coalesce(quantity, metric) AS figure,
        (hash(domain, device, origin, figure) >> 1)::BIGINT AS track_key,
        (hash(domain, device, config, scope, origin, figure) >> 1)::BIGINT AS peers_key,
        (hash(domain, device, config, scope, origin, figure, subject, version, coalesce(quantity, unit || better)) >> 1)::BIGINT
            AS series_key,
        (hash(run_id, CASE WHEN run_id = source_id OR run_id = labels['commit'] THEN measured_at END) >> 1)::BIGINT AS moment_key
    FROM measurements
    WHERE is_watched
) AS m
LEFT JOIN (SELECT source, device, moment_key, role, placed_at FROM run_places WHERE role <> 'in order') AS late
    ON (late.source, late.device, late.moment_key) = (m.source, m.device, m.moment_key)
