-- The series behind each `wanted` history: itself, or for `best SHAPE` every series of that shape.
SELECT DISTINCT place, depth, series_key
FROM wanted AS w
JOIN (SELECT DISTINCT peers_key, series_key, subject, unit FROM publishing.series_points) AS p
    ON peers_key = hash(domain, device, config, scope, origin, metric)
WHERE w.subject = 'best ' || scope OR (w.subject = p.subject AND w.unit IS NOT DISTINCT FROM p.unit)
