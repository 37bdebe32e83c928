-- How many series were judged, have too little history, got worse in a run that passes as a whole, and were left out.
SELECT greatest(sum(n_judged) - sum(n_absent), 0), sum(n_unjudged), sum(if(fails, 0, n_regressed)), sum(n_absent)
FROM regression_runs
WHERE $device IS NULL OR device = $device
