-- One row per finding, the latest first: the series that changed together, or that fail one run.
WITH lasting AS (
    SELECT
        change_id, domain, device, metric, origin, kind, state, fails,
        unnest(min_by({
            first_at: first_at, first_run: first_run, last_good_run: last_good_run, first_commit: first_commit,
            last_good_commit: last_good_commit, changed_labels: changed_labels, same_labels: same_labels
        }, (first_at, config, subject))),
        max(reason) AS reason,
        list({
            config: config, subject: subject, scope: scope, unit: unit, before: value_before, after: value_after,
            worse_by: worse_by, now_worse_by: now_worse_by, cause: kind
        } ORDER BY abs(worse_by) DESC, config, subject) AS series
    FROM changes
    WHERE fails OR NOT $only_failing
    GROUP BY change_id, domain, device, metric, origin, kind, state, fails
),
-- A suspect whose change has lasted is told as that change. So is the rest of a shift, if most of it has.
suspects AS (
    SELECT *, EXISTS (
        FROM changes AS c
        WHERE (c.domain, c.device, c.config, c.subject, c.metric, c.origin) = (s.domain, s.device, s.config, s.subject, s.metric, s.origin)
            AND c.fails AND abs(s.value_after - c.value_after) < abs(c.value_after - c.value_before) / 2
    ) AS has_lasted
    FROM (SELECT domain, device, run_id, measured_at, source, unnest(suspects, recursive := true) FROM regression_runs) AS s
    QUALIFY NOT has_lasted
        AND (cause <> 'shift' OR avg(has_lasted::INT) OVER (PARTITION BY domain, device, run_id, metric, origin) <= 0.5)
),
of_runs AS (
    SELECT
        left(md5(concat_ws('|', domain, device, origin, metric, run_id, measured_at, value_after IS NULL)), 8) AS change_id,
        domain, device, metric, origin, 'run' AS kind, 'open' AS state, true AS fails,
        measured_at AS first_at, run_id AS first_run, min(labels['commit']) AS first_commit,
        list({
            config: config, subject: subject, scope: scope, unit: unit, before: value_before, after: value_after,
            worse_by: worse_by, now_worse_by: NULL::DOUBLE, cause: cause
        } ORDER BY worse_by DESC, config, subject) AS series
    FROM suspects
    LEFT JOIN (SELECT source_id AS source, labels FROM sources) USING (source)
    GROUP BY ALL
)
SELECT
    f.* REPLACE (coalesce(a.path, first_run) AS first_run, coalesce(b.path, last_good_run) AS last_good_run),
    coalesce(n_series, 0) AS n_series, m.build_caveat AS caveat
FROM (FROM lasting UNION ALL BY NAME FROM of_runs) AS f
LEFT JOIN sources AS a ON a.source_id = first_run
LEFT JOIN sources AS b ON b.source_id = last_good_run
LEFT JOIN materializations AS m ON m.materialization_id = first_run
LEFT JOIN (
    SELECT domain, device, metric, origin, count(worse_by) AS n_series FROM series_verdicts GROUP BY ALL
) AS v ON (v.domain, v.device, v.metric, v.origin) = (f.domain, f.device, f.metric, f.origin)
WHERE $device IS NULL OR f.device = $device
ORDER BY fails DESC, state = 'open' DESC, first_at DESC, change_id
