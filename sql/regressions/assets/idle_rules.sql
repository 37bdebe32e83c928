-- The place in hwassets.toml of each rule that matches no series.
SELECT position
FROM regression_rules AS r
GROUP BY position
HAVING NOT bool_or(EXISTS (
    FROM series_verdicts AS s
    WHERE s.device LIKE r.device ESCAPE '\' AND s.config LIKE r.config ESCAPE '\' AND s.metric LIKE r.metric ESCAPE '\'
        AND (s.subject LIKE r.subject ESCAPE '\' OR 'best ' || s.scope LIKE r.subject ESCAPE '\')
))
ORDER BY position
