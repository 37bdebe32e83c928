-- One row per series of the `compared_devices` that has enough history to know its noise.
-- Three in four of its recent jumps from run to run are smaller than its `jump`.
SELECT domain, device, config, subject, metric, unit, origin, quantile_disc(jump, 0.75) AS jump
FROM (
    SELECT *, ln(greatest(value, 1e-300)) AS level, abs(level - lead(level) OVER own) AS jump
    FROM publishing.series_points
    WHERE value >= 0 AND device IN (FROM compared_devices)
    WINDOW own AS (PARTITION BY series_key ORDER BY "at" DESC, moment_key)
    QUALIFY row_number() OVER own <= 20
)
GROUP BY ALL
HAVING count(jump) >= 5
