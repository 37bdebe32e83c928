-- No series has become worse for good, unless that was fixed or accepted since.
--
-- asset: changes
-- severity: error
-- judges: FROM regression_runs WHERE n_judged > 0 UNION ALL BY NAME SELECT device FROM changes
SELECT device, change_id, metric, count(*) AS n_series, min(coalesce(first_commit, first_at::VARCHAR)) AS since
FROM changes
WHERE fails
GROUP BY device, change_id, metric
ORDER BY max(first_at) DESC, change_id
