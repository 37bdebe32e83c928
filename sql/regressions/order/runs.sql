-- The runs with a commit of some devices: the places that their files have now, and then the fields of order.py's Run.
SELECT
    device, list(DISTINCT (role, ordered_by, placed_at)),
    moment_key, max("commit"), min(first_at), max(last_at), coalesce(min(arrival), 0), list(DISTINCT suite_key),
    min(labels['commit_time']), count(labels['branch']) > 0, count_if(labels['dirty'] = 'true') > 0,
    count_if(labels['checked_out'] NOT IN (FROM main_branches)) > 0
FROM run_places
LEFT JOIN (SELECT source_id AS source, row_number() OVER (ORDER BY ingested_at, path) AS arrival FROM sources) USING (source)
WHERE "commit" IS NOT NULL AND $condition
GROUP BY device, moment_key
ORDER BY device
