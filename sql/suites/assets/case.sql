-- The labels of a series' last good run, and of the latest run in which a suite gave it its new value.
WITH results AS (
    SELECT labels, measured_at, abs(value - $before) < abs(value - $after) AS is_good
    FROM measurements
    WHERE domain = $domain AND device = $device AND config = $config AND subject = $subject AND metric = $metric AND origin = $origin
)
SELECT
    max_by(labels, measured_at) FILTER (WHERE is_good AND labels['commit'] IS NOT DISTINCT FROM $good),
    max_by(labels, (NOT is_good, measured_at)) FILTER (WHERE labels['suite_config'] IS NOT NULL)
FROM results
