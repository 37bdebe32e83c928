-- The run that each device measured last, if it is a control or none of its series has enough history.
SELECT device, 'measured ' || left("commit", 12) || ' again after later commits. It is a control: it is kept, and judges and fixes nothing'
FROM (FROM run_places QUALIFY row_number() OVER (PARTITION BY device ORDER BY last_at DESC, source) = 1) AS r
WHERE role = 'control' AND ($device IS NULL OR device = $device)
    AND NOT EXISTS (FROM regression_runs AS later WHERE later.device = r.device AND later.measured_at > r.last_at)
UNION ALL
SELECT device, 'was not judged, since its series have too little history'
FROM (FROM regression_runs WHERE $device IS NULL OR device = $device QUALIFY measured_at = max(measured_at) OVER ())
GROUP BY device
HAVING sum(n_judged + n_broken) = 0 AND sum(n_unjudged) > 0
ORDER BY ALL
