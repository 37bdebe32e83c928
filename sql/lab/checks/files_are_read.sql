-- Every file was read whole.
--
-- asset: sources
-- severity: warning
-- each: {path} is {status}: {message}
-- advice: `hwassets sql problems` lists each cause and line. Mend the file and drop it again, or `hwassets forget` it.
SELECT p.path, s.status, s.message
FROM source_paths AS p
JOIN sources AS s USING (source_id)
WHERE s.status IN ('refused', 'partial')
ORDER BY s.status DESC, p.path
