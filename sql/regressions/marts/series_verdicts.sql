-- One row per watched series: its latest value against its own history. docs/regression-method.md has the rule.
--
-- refresh: series_points by peers
-- status: ok, regressed, improved, invalid, missing, retired, ignored, or too little history.
-- value: The latest; the median, if its run repeated it, and NULL if the last repeat failed.
-- baseline: The median of up to 20 values before it, or of the last 5 after a lasting change.
-- worse_by: How much worse the value is than the baseline; below 0 if it is better. [fraction]
-- spread: The history's robust standard deviation. [fraction]
-- threshold: The worse_by that counts: the larger of 5% or its rule's threshold and 2.5 spreads, widened by the rounding
--   of both values. [fraction]
-- n_history: The values behind the baseline.
-- run_id: The run that it is judged in: its latest, or the latest that lacks it.
-- baseline_source: The source or materialization of the history's value nearest the baseline.
-- source: The source or materialization of the latest value, or of the run that lacks it.
-- is_gone: Whether it was measured regularly and its latest run lacks it, however long ago it was last seen.
-- rule_threshold: The threshold of the first rule that matches it. [fraction]
WITH points AS (
    SELECT * EXCLUDE (peers_key, series_key, moment_key) FROM series_points
),
-- An addition may be the rest of a sweep, or a new one. Counting back, a new lap starts where some subject repeats.
repeats AS (
    SELECT domain, device, config, scope, origin, metric, run_id, back, max("at") AS lap_end
    FROM (
        SELECT *, row_number() OVER (
            PARTITION BY domain, device, config, scope, origin, metric, run_id, subject ORDER BY "at" DESC
        ) AS back
        FROM points
        WHERE run_id IN (SELECT run_id FROM points GROUP BY run_id HAVING min("at") < max("at"))
    )
    WHERE back BETWEEN 2 AND 30
    GROUP BY ALL
),
lapped AS (
    SELECT points.*, coalesce(len(list_filter(lap_ends, lambda lap_end: lap_end >= "at")), 0) AS lap
    FROM points
    LEFT JOIN (SELECT * EXCLUDE (back, lap_end), list(lap_end) AS lap_ends FROM repeats GROUP BY ALL)
        USING (domain, device, config, scope, origin, metric, run_id)
),
runs AS (
    SELECT
        r.*,
        row_number() OVER (
            PARTITION BY domain, r.device, config, scope, r.origin, metric
            ORDER BY run_at DESC, s.ingested_at DESC, s.path DESC, r.run_id -- a tie goes to the later ingest
        ) AS age
    FROM (
        SELECT domain, device, config, scope, origin, metric, run_id, lap, max("at") AS run_at, min(source) AS run_source
        FROM lapped
        GROUP BY ALL
    ) AS r
    LEFT JOIN sources AS s ON s.source_id = run_source
),
series AS (
    SELECT
        domain, device, config, scope, origin, subject, metric, unit, better,
        min_by({value: value, rounding: rounding, source: source, age: age}, (age, -epoch_us("at")), 26) AS recent,
        min_by({failure: failure, run_id: run_id, "at": "at", line: line}, (age, -epoch_us("at"))) AS latest
    FROM lapped
    JOIN runs USING (domain, device, config, scope, origin, metric, run_id, lap)
    GROUP BY ALL
),
histories AS (
    SELECT
        *,
        list_filter(recent[2:], lambda p: p.value >= 0)[:20] AS past,
        len(past) >= 10 AND (
            list_min([p.value FOR p IN past[:5]]) > 1.05 * list_median([p.value FOR p IN past[6:]])
            OR list_max([p.value FOR p IN past[:5]]) * 1.05 < list_median([p.value FOR p IN past[6:]])
        ) AS has_moved,
        recent[1].age - 1 + coalesce(list_position([p.value IS NOT NULL FOR p IN recent], true) - 1, 99) AS runs_without
    FROM series AS s
    LEFT JOIN LATERAL (
        SELECT threshold AS rule_threshold, is_ignored FROM regression_rules AS r
        WHERE s.device LIKE r.device ESCAPE '\' AND s.config LIKE r.config ESCAPE '\'
            AND s.subject LIKE r.subject ESCAPE '\' AND s.metric LIKE r.metric ESCAPE '\'
        ORDER BY position LIMIT 1
    ) ON true
),
baselines AS (
    SELECT *, if(has_moved, past[:5], past) AS kept, list_median([p.value FOR p IN kept]) AS baseline
    FROM histories
),
judged AS (
    SELECT
        *,
        recent[1].value AS value,
        len(kept) AS n_history,
        -- The median absolute deviation, scaled to a standard deviation and for few values.
        1.4826 * n_history / (n_history - 0.8) * list_median([if(p.value = baseline, 0, abs(p.value / baseline - 1)) FOR p IN kept]) AS spread,
        CASE WHEN value = baseline THEN 1 WHEN better = 'lower' THEN value / baseline ELSE baseline / value END - 1 AS worse_by,
        (1 + greatest(coalesce(rule_threshold, 0.05), 2.5 * spread)) * (1 + list_median([p.rounding FOR p IN kept]))
            / greatest(1 - recent[1].rounding, 0.01) - 1 AS threshold,
        coalesce(recent[1].age > 1 AND recent[3].age <= recent[1].age + 3, false) AS is_gone,
        CASE
            WHEN is_ignored THEN 'ignored'
            WHEN runs_without > 5 THEN 'retired'
            WHEN recent[1].age > 1 THEN if(is_gone, 'missing', 'retired')
            WHEN runs_without > 0 THEN if(len(past) >= 3, 'invalid', 'too little history')
            WHEN n_history < 5 THEN 'too little history'
            WHEN worse_by > threshold THEN 'regressed'
            WHEN 1 / (1 + worse_by) - 1 > threshold THEN 'improved'
            ELSE 'ok'
        END AS status
    FROM baselines
)
SELECT
    domain, device, config, subject, metric, origin, status,
    CASE WHEN recent[1].age = 1 THEN value END AS value,
    baseline,
    unit,
    CASE WHEN status IN ('ok', 'regressed', 'improved') THEN worse_by END AS worse_by,
    CASE WHEN n_history >= 5 THEN spread END AS spread,
    CASE WHEN n_history >= 5 THEN threshold END AS threshold,
    n_history,
    CASE WHEN status = 'invalid' THEN latest.failure END AS failure,
    newest.run_id,
    if(recent[1].age = 1, latest."at", run_at) AS measured_at,
    if(recent[1].age = 1, recent[1].source, run_source) AS source,
    CASE WHEN recent[1].age = 1 THEN latest.line END AS source_line,
    list_min([(abs(p.value - baseline), p.source) FOR p IN kept])[2] AS baseline_source,
    scope,
    is_gone,
    rule_threshold
FROM judged
JOIN (FROM runs WHERE age = 1) AS newest USING (domain, device, config, scope, origin, metric)
