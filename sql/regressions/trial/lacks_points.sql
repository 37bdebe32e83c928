-- Finds a series whose recent points do not reach far enough back from its device's last run in `base_runs`.
SELECT series_key
FROM publishing.series_points
JOIN (SELECT device, max(place) AS cut FROM base_runs GROUP BY device) USING (device)
GROUP BY series_key
HAVING count(*) >= $needed AND count_if("at" <= cut) < $needed
LIMIT 1
