-- No series has become worse for good, unless that was fixed or accepted since.
--
-- asset: changes
-- severity: error
-- each: {subject} on {device} is {change} since {since}
-- advice: `hwassets changes` groups the series by commit, and `hwassets report` draws their histories. If a change is
--   intended, clear it with `hwassets accept ID --reason TEXT`.
-- judges: FROM regression_runs WHERE n_judged > 0 UNION ALL BY NAME SELECT device FROM changes
SELECT
    subject, coalesce(first_commit, strftime(first_at, '%Y-%m-%d')) AS since,
    value_before AS before, value_after AS after, unit, coalesce(now_worse_by, worse_by) AS worse_by, kind AS cause,
    device, config, metric, origin, change_id
FROM changes
WHERE fails
ORDER BY worse_by DESC, device, config, subject, metric
