-- No series that was measured regularly has been left out by the latest runs, or has started anew. It is told for 5 runs.
--
-- asset: regression_runs
-- severity: warning
-- each: {run} on {device} {it}
-- advice: If you did not mean to run only a part, measure the rest with the same --run. If a benchmark has a new name,
--   `hwassets rename subject OLD NEW` carries its history on.
-- judges: FROM regression_runs WHERE n_judged > 0 OR n_absent > 0
WITH gone AS (
    SELECT domain, device, run_id, count(*) AS n_gone, min(concat(subject, ' (' || successor || ')'), 3) AS names
    FROM (SELECT DISTINCT domain, device, run_id, config, subject, successor FROM left_out_series WHERE n_runs <= 5)
    GROUP BY ALL
),
new AS (
    SELECT domain, device, run_id, count(*) AS n_new, min(subject, 3) AS names
    FROM (SELECT DISTINCT domain, device, run_id, config, subject FROM series_verdicts WHERE status = 'too little history')
    ANTI JOIN left_out_series USING (domain, device, config, subject)
    GROUP BY ALL
)
SELECT
    device, coalesce(s.path, r.run_id) AS run,
    concat(
        printf('is incomplete: %d of %d results. It lacks ', n_measured - n_unjudged, n_measured - n_unjudged + n_absent),
        array_to_string(gone.names, ', '), ' and ' || nullif(greatest(n_gone - 3, 0), 0) || ' more',
        '. New in it: ' || array_to_string(new.names, ', '), ' and ' || nullif(greatest(n_new - 3, 0), 0) || ' more'
    ) AS it
FROM regression_runs AS r
JOIN gone USING (domain, device, run_id)
LEFT JOIN new USING (domain, device, run_id)
LEFT JOIN (SELECT source_id, path FROM sources) AS s ON s.source_id = r.run_id
ORDER BY measured_at DESC
