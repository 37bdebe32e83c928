-- No latest run lacks a tenth of the series that the runs before it measured.
--
-- asset: regression_runs
-- severity: warning
-- each: {run} on {device} {it}
-- advice: If you did not mean to run only a part, measure the rest with the same --run.
-- judges: FROM regression_runs WHERE n_judged > 0 OR n_absent > 0
SELECT device, coalesce(s.path, r.run_id) AS run, printf('is incomplete: %d of %d results', n_measured, n_measured + n_absent) AS it
FROM regression_runs AS r
LEFT JOIN (SELECT source_id, path FROM sources) AS s ON s.source_id = r.run_id
WHERE n_absent > 0
ORDER BY measured_at DESC
