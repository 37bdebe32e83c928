-- Everything behind a row: the builds with their settings and libraries, and the files, nearest first.
--
-- id: The row's source_id or materialization_id, or its source as other queries show it, with the line.
-- id_values: SELECT source_id FROM sources UNION SELECT materialization_id FROM materializations
WITH RECURSIVE above (id, depth) AS (
    SELECT split_part($id::VARCHAR, ':', 1), 0
    UNION
    SELECT coalesce(upstream_materialization_id, source_id), depth + 1
    FROM above
    JOIN lineage ON materialization_id = id
),
-- A file's rows were made by the readers of the partition that it feeds.
readers AS (
    SELECT source_id, arg_min(libraries, materialized_at) AS libraries
    FROM lineage
    JOIN materializations USING (materialization_id)
    WHERE map_contains(libraries, 'hwassets')
    GROUP BY source_id
)
SELECT
    min(depth) AS depth, id,
    coalesce(s.path, concat(asset, ' [', concat_ws(' / ', b.device, config), ']')) AS what,
    CASE WHEN min(depth) = 0 THEN try_cast(split_part($id::VARCHAR, ':', 2) AS BIGINT) END AS line,
    stored_path, settings, coalesce(b.libraries, r.libraries) AS libraries, coalesce(worker, host) AS host
FROM above
LEFT JOIN materializations AS b ON b.materialization_id = id
LEFT JOIN sources AS s ON s.source_id = id
LEFT JOIN readers AS r ON r.source_id = id
WHERE coalesce(s.path, asset) IS NOT NULL
GROUP BY id, what, stored_path, settings, b.libraries, r.libraries, worker, b.host
ORDER BY depth, what
