-- What the report needs to compare two results of a series as pairs.sql does. It reads `jumps`.
SELECT domain, device, config, subject, metric, unit, origin, better, jump
FROM (SELECT DISTINCT domain, device, config, subject, metric, unit, origin, better FROM publishing.series_points)
LEFT JOIN jumps USING (domain, device, config, subject, metric, unit, origin)
