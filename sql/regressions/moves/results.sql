-- The numbers of `watched` that the search for changes needs, for each of `tracks` between its times.
-- A value is a logarithm, turned so that higher is worse. A zero becomes the logarithm of 1e-300.
SELECT
    track_key AS track, series_key AS series, peers_key AS peers,
    moment_key AS moment, epoch_us(measured_at) AS "at", coalesce(arrival, 0)::INT AS attempt,
    coalesce(rounding, 0)::FLOAT AS rounding,
    CASE WHEN value >= 0 THEN ln(greatest(value, 1e-300)) * CASE better WHEN 'lower' THEN 1 ELSE -1 END ELSE 'nan' END AS value
FROM watched
JOIN tracks USING (track_key)
LEFT JOIN (SELECT source_id, row_number() OVER (ORDER BY ingested_at, path) AS arrival FROM sources) USING (source_id)
WHERE epoch_us(measured_at) >= read_from AND epoch_us(measured_at) < read_until AND peers_key IN (FROM searched_peers)
ORDER BY track, "at", attempt, clock_at, coalesce(source_line, 0) * 2 + (watched.value IS NULL)::INT, series
