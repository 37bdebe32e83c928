-- The series behind each `wanted` history: itself, or for `best SHAPE` every series of that shape.
SELECT DISTINCT place, depth, series_key, w.unit AS wanted_unit
FROM wanted AS w
JOIN (SELECT DISTINCT domain, device, config, scope, origin, metric, subject, unit, series_key FROM publishing.series_points) AS p
    USING (domain, device, config, scope, origin, metric)
WHERE w.subject = 'best ' || scope OR (w.subject = p.subject AND w.unit IS NOT DISTINCT FROM p.unit)
UNION
-- A change may be named in a unit that no recent point has, if its series went from a rate to its inverse.
SELECT place, depth, series_key, w.unit
FROM wanted AS w
JOIN series_moves USING (domain, device, config, scope, origin, metric, subject, unit)
WHERE subject <> 'best ' || scope
