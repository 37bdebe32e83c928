-- One row per series and moment of `watched`: the median of its repeats, or NULL if the last one failed.
-- If several sources of a run have the series, the latest is a retry, and replaces the others.
SELECT p.*
FROM (
    SELECT
        domain, device, config, scope, origin, subject, metric, unit, better, version, run_id,
        max(measured_at) AS "at", coalesce(max(rounding), 0) AS rounding, min(failure) AS failure,
        -- Among the repeats of one line, a failure counts as the last.
        if(max(epoch_us(measured_at) * (1::HUGEINT << 41) + 2 * coalesce(source_line, 0) + (value IS NULL)::INT) & 1 = 1, NULL, median(value))
            AS value,
        source, min(source_line) AS line,
        track_key, peers_key, series_key, moment_key
    FROM watched
    GROUP BY domain, device, config, scope, origin, subject, metric, unit, better, version, run_id, source,
        track_key, peers_key, series_key, moment_key
) AS p
LEFT JOIN (SELECT source_id AS source, row_number() OVER (ORDER BY ingested_at, path) AS arrival FROM sources) USING (source)
QUALIFY row_number() OVER (PARTITION BY series_key, moment_key ORDER BY "at" DESC, arrival DESC) = 1
