-- No series has become worse for good, unless that was fixed or accepted since.
--
-- asset: changes
-- severity: error
-- each: {subject} on {device} is {change} since {since}
-- advice: `hwassets changes` groups the series by commit, and `hwassets report` draws their histories. If a change is
--   intended, clear it with `hwassets accept ID --reason TEXT`.
-- judges: FROM regression_runs WHERE n_judged > 0 UNION ALL BY NAME SELECT device FROM changes
SELECT
    if(isinf(worse_by), 'infinitely worse', printf('%.1f%% worse', 100 * coalesce(now_worse_by, worse_by))) AS change,
    subject, coalesce(first_commit, strftime(first_at, '%Y-%m-%d')) AS since,
    printf('%.4g %s', value_before, unit) AS before, printf('%.4g %s', value_after, unit) AS after,
    device, config, metric, origin, change_id
FROM changes
WHERE fails
ORDER BY coalesce(now_worse_by, worse_by) DESC, device, config, subject, metric
