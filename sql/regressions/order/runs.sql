-- Some runs with a commit: their device, the places that their files have now, and then the fields of order.py's Run.
WITH chosen AS MATERIALIZED (
    FROM run_places
    SEMI JOIN (SELECT device, moment_key FROM run_places WHERE "commit" IS NOT NULL AND ($condition)) USING (device, moment_key)
    WHERE "commit" IS NOT NULL
)
SELECT
    device, list(DISTINCT (role, ordered_by, placed_at)),
    moment_key, max("commit"), min(first_at), max(last_at), coalesce(min(arrival), 0), list(DISTINCT suite_key),
    min(labels['commit_time']), count(labels['branch']) > 0, count_if(labels['dirty'] = 'true') > 0,
    count_if(labels['checked_out'] NOT IN (FROM main_branches)) > 0
FROM chosen
LEFT JOIN (
    SELECT source_id AS source, row_number() OVER (ORDER BY ingested_at, path) AS arrival
    FROM sources
    WHERE source_id IN (SELECT source FROM chosen)
) USING (source)
GROUP BY device, moment_key
ORDER BY device
