-- How many series were judged, have too little history, and got worse in a run that passes as a whole.
SELECT sum(n_judged), sum(n_unjudged), sum(if(fails, 0, n_regressed))
FROM regression_runs
WHERE $device IS NULL OR device = $device
