-- Everything that rests on a source, nearest first.
--
-- source: Its id, or the end of its path.
-- source_values: SELECT path FROM sources
WITH RECURSIVE below (materialization_id, depth) AS (
    SELECT materialization_id, 1
    FROM lineage
    JOIN sources USING (source_id)
    WHERE source_id = $source OR ends_with('/' || path, '/' || $source::VARCHAR) OR path = $source
    UNION
    SELECT l.materialization_id, depth + 1
    FROM below
    JOIN lineage AS l ON l.upstream_materialization_id = below.materialization_id
)
SELECT min(depth) AS depth, asset, device, config, n_rows, is_current, materialization_id
FROM below
JOIN materializations USING (materialization_id)
GROUP BY ALL
ORDER BY depth, asset, device, config
