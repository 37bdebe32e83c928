-- One series' results, the latest first, each with its labels and with the level that it is at, if it is near one.
SELECT
    labels,
    CASE
        WHEN abs(value - $before) < abs($after - $before) / 2 THEN 'old'
        WHEN abs(value - $after) < abs($after - $before) / 2 THEN 'new'
    END
FROM (
    SELECT any_value(labels) AS labels, median(value) AS value, max(measured_at) AS measured_at
    FROM measurements
    WHERE domain = $domain AND device = $device AND config = $config AND subject = $subject AND metric = $metric AND origin = $origin
    GROUP BY run_id
)
ORDER BY measured_at DESC
