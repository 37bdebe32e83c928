-- How many series were judged, have too little history, got worse in a run that passes as a whole, and were left out.
SELECT
    count(worse_by) FILTER (WHERE NOT is_left_out),
    count(*) FILTER (WHERE status = 'too little history' AND NOT is_left_out),
    count(*) FILTER (WHERE status = 'regressed' AND NOT fails AND NOT is_left_out),
    (SELECT coalesce(sum(n_absent), 0) FROM regression_runs WHERE $device IS NULL OR device = $device)
FROM (SELECT *, series_key IN (SELECT series_key FROM left_out_series) AS is_left_out FROM series_verdicts)
JOIN (SELECT domain, device, run_id, fails FROM regression_runs) USING (domain, device, run_id)
WHERE $device IS NULL OR device = $device
