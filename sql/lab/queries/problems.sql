-- Every refused file and every damaged record, with its cause.
SELECT p.path, s.status, NULL::BIGINT AS line, s.message
FROM source_paths AS p
JOIN sources AS s USING (source_id)
WHERE s.status = 'refused'
UNION ALL
SELECT s.path, s.status, p.line, p.message
FROM source_problems AS p
JOIN sources AS s USING (source_id)
ORDER BY path, line
