-- One row per series that fails a latest run and has no failing change that tells of it, with the columns of `changes`.
WITH suspects AS (
    SELECT s.*, series_key, last_good, first_bad, v.source, EXISTS (
        FROM changes AS c
        WHERE (c.domain, c.device, c.config, c.subject, c.metric, c.origin) = (s.domain, s.device, s.config, s.subject, s.metric, s.origin)
            AND c.fails AND abs(s.value_after - c.value_after) < abs(c.value_after - c.value_before) / 2
    ) AS has_lasted
    FROM (SELECT domain, device, run_id, unnest(suspects, recursive := true) FROM regression_runs) AS s
    JOIN series_verdicts AS v USING (domain, device, run_id, config, subject, metric, origin, unit)
    WHERE v.status <> 'retired'
    -- The rest of a shift is told by the changes too, if most of it has lasted.
    QUALIFY NOT has_lasted
        AND (cause <> 'shift' OR avg(has_lasted::INT) OVER (PARTITION BY s.domain, s.device, s.run_id, s.metric, s.origin) <= 0.5)
),
-- Series that fail together are too noisy to be dated one by one, so all get the start that most of them have.
dated AS (
    SELECT *, unnest(if(cause IN ('together', 'shift'), max_by(span, (n_alike, first_bad."at")) OVER crowd, span))
    FROM (
        SELECT *, {good: last_good, bad: first_bad} AS span, count(*) OVER (PARTITION BY device, metric, first_bad."at") AS n_alike
        FROM suspects
    )
    WINDOW crowd AS (PARTITION BY domain, device, run_id, metric, origin)
),
labelled AS (
    SELECT
        d.*, before.labels AS last_good_labels, after.labels AS first_labels,
        list_sort(list_distinct(list_concat(map_keys(before.labels), map_keys(after.labels)))) AS keys
    FROM dated AS d
    LEFT JOIN run_places AS before ON (before.source, before.device, before.moment_key) = (good.source, d.device, good.moment_key)
    LEFT JOIN run_places AS after ON (after.source, after.device, after.moment_key) = (bad.source, d.device, bad.moment_key)
)
SELECT
    -- It is the id that the step will have if it lasts.
    left(md5(concat_ws(
        '|', domain, device, origin, metric, true, if(value_after IS NULL, 'broken', 'step'),
        concat(coalesce(first_labels['commit'], bad.run_id), '|', bad."at"::DATE)
    )), 8) AS derived_id,
    domain, device, config, subject, scope, metric, unit, origin, 'run' AS kind, 'open' AS state, true AS fails, cause,
    value_before, value_after, worse_by,
    bad."at" AS first_at, bad.run_id AS first_run, first_labels['commit'] AS first_commit,
    good."at" AS last_good_at, good.run_id AS last_good_run, last_good_labels['commit'] AS last_good_commit,
    map_from_entries([
        (key, concat(coalesce(last_good_labels[key], '(none)'), ' -> ', coalesce(first_labels[key], '(none)')))
        FOR key IN coalesce(keys, [])
        IF key NOT IN ('commit', 'branch', 'commit_time', 'started_at') AND last_good_labels[key] IS DISTINCT FROM first_labels[key]
    ]) AS changed_labels,
    map_from_entries([
        (key, first_labels[key]) FOR key IN coalesce(keys, [])
        IF key NOT IN ('branch', 'commit_time', 'started_at') AND last_good_labels[key] = first_labels[key]
    ]) AS same_labels
FROM labelled
