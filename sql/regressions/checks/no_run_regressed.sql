-- No run that is the latest for its series is worse than the device's past runs explain.
--
-- asset: regression_runs
-- severity: error
-- each: {subject} on {device} is {change} in {run}
-- advice: `hwassets check` groups the series, and `hwassets report` draws their histories. Measure again, or if the
--   change is intended, clear it with `hwassets accept ID --reason TEXT`.
-- judges: FROM regression_runs WHERE n_judged > 0 OR n_broken > 0
SELECT
    subject, value_before AS before, value_after AS after, unit, worse_by, cause,
    r.device, config, metric, r.origin, coalesce(s.path, run_id) AS run
FROM (SELECT device, run_id, unnest(suspects, recursive := true) FROM regression_runs) AS r
LEFT JOIN (SELECT source_id, path FROM sources) AS s ON s.source_id = r.run_id
ORDER BY worse_by DESC NULLS FIRST, r.device, config, subject, metric
