-- No run that is the latest for its series is worse than the device's past runs explain.
--
-- asset: regression_runs
-- severity: error
-- judges: FROM regression_runs WHERE n_judged > 0 OR n_broken > 0
SELECT device, domain, coalesce(s.path, r.run_id) AS run, n_judged, n_regressed, n_beyond_noise, n_broken
FROM regression_runs AS r
LEFT JOIN (SELECT source_id, path FROM sources) AS s ON s.source_id = r.run_id
WHERE fails
ORDER BY measured_at DESC
