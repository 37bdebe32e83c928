-- One row per finding, the latest first: the series that changed together, or that fail one run. It reads `suspects`.
WITH members AS (
    SELECT *, kind AS cause FROM changes WHERE fails OR NOT $only_failing
    UNION ALL BY NAME
    SELECT s.*, coalesce(kept.change_id, derived_id) AS change_id FROM suspects AS s LEFT JOIN finding_ids AS kept USING (derived_id)
),
grouped AS (
    SELECT
        change_id, domain, device, metric, origin, kind, state, fails,
        unnest(min_by({
            first_at: first_at, first_run: first_run, last_good_run: last_good_run, first_commit: first_commit,
            last_good_commit: last_good_commit, changed_labels: changed_labels, same_labels: same_labels
        }, (first_at, config, subject))),
        unnest(max_by({fixed_run: fixed_run, fixed_commit: fixed_commit, fixed_at: fixed_at}, (fixed_at, config, subject))),
        max(reason) AS reason,
        list({
            config: config, subject: subject, scope: scope, unit: unit, before: value_before, after: value_after,
            worse_by: worse_by, now_worse_by: now_worse_by, cause: cause
        } ORDER BY abs(worse_by) DESC, config, subject) AS series
    FROM members
    WHERE $device IS NULL OR device = $device
    GROUP BY change_id, domain, device, metric, origin, kind, state, fails
),
named_commits AS (
    SELECT name, subject, line, position FROM commit_names JOIN commits USING (hash)
)
SELECT
    f.* REPLACE (
        coalesce(a.path, first_run) AS first_run, coalesce(b.path, last_good_run) AS last_good_run,
        coalesce(c.path, fixed_run) AS fixed_run
    ),
    coalesce(n_series, 0) AS n_series,
    coalesce(m.build_caveat, (
        SELECT min(caveat) FROM throttled_runs AS t WHERE t.run_id = f.first_run AND t.device IN (f.device, 'unknown')
    )) AS caveat,
    CASE WHEN bad.line = good.line AND bad.position >= good.position THEN bad.position - good.position END AS n_commits,
    bad.subject AS first_subject, fix.subject AS fixed_subject, bisection
FROM grouped AS f
LEFT JOIN sources AS a ON a.source_id = first_run
LEFT JOIN sources AS b ON b.source_id = last_good_run
LEFT JOIN sources AS c ON c.source_id = fixed_run
LEFT JOIN materializations AS m ON m.materialization_id = first_run
LEFT JOIN named_commits AS good ON good.name = last_good_commit
LEFT JOIN named_commits AS bad ON bad.name = first_commit
LEFT JOIN named_commits AS fix ON fix.name = fixed_commit
LEFT JOIN (
    SELECT change_id AS bisected_id, max_by({cause: cause, "commit": "commit", verdict: verdict, kind: kind}, measured_at) AS bisection
    FROM bisections
    GROUP BY ALL
) ON bisected_id = change_id
LEFT JOIN (
    SELECT domain, device, metric, origin, count(worse_by) AS n_series FROM series_verdicts GROUP BY ALL
) AS v ON (v.domain, v.device, v.metric, v.origin) = (f.domain, f.device, f.metric, f.origin)
ORDER BY fails DESC, state = 'open' DESC, first_at DESC, change_id
