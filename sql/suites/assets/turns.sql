-- One row per watched series and run of one comparison in turns: the median of its repeats, with its rule.
WITH figures AS (
    SELECT *, string_split(labels['suite_turn'], ' ') AS turn
    FROM measurements
    WHERE turn[1] = $comparison
    -- A peak of memory is watched only while it is above that of the launcher.
    QUALIFY bool_or(is_watched) OVER (PARTITION BY config, subject, metric)
)
SELECT
    config, subject, metric, origin, unit, better, threshold, coalesce(is_ignored, false),
    turn[2]::INT AS pair, turn[3]::INT AS side,
    if(count(value) = count(*), median(value), NULL), min(failure), coalesce(max(rounding), 0)
FROM figures AS f
LEFT JOIN LATERAL (
    SELECT threshold, is_ignored FROM regression_rules AS r
    WHERE f.device LIKE r.device ESCAPE '\' AND f.config LIKE r.config ESCAPE '\'
        AND f.subject LIKE r.subject ESCAPE '\' AND f.metric LIKE r.metric ESCAPE '\'
    ORDER BY position LIMIT 1
) ON true
GROUP BY ALL
ORDER BY config, subject, metric, pair, side
