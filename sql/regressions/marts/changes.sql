-- One row per series and lasting change of it. docs/regression-method.md has the method.
--
-- refresh: series_points by device
-- empty_without: series_moves
-- change_id: What `hwassets accept` takes. The series that changed together share it.
-- subject: What was measured. `best SHAPE` is the best result of a shape, whichever kernel gave it.
-- kind: step, or drift if it came gradually.
-- state: open, fixed, accepted, or improved for a change for the better.
-- fails: Whether it fails `check`: it is open, and its series is still measured.
-- worse_by: How much worse the series became; below 0 if it became better. [fraction]
-- now_worse_by: For a change for the worse that a later one undid in part: how much worse the series is now than
--   before it. [fraction]
-- value_before: The series' level before it.
-- value_after: Its level afterwards.
-- first_commit: The `commit` label of the first run that shows it.
-- last_good_commit: That of the run before.
-- changed_labels: The other labels that differ across it, each as `old -> new`.
-- same_labels: The labels that do not.
-- reason: Why it was accepted.
-- accepted_as: The id that its acceptance has in accepted_changes.
-- fixed_commit: The `commit` label of the first run in which it was fixed.
-- fixed_run: That run.
-- fixed_at: That run's place in history. [UTC]
-- derived_id: Internal: the id that follows from where it starts. change_id stays when that moves.
WITH moves AS (
    SELECT
        *,
        level_after > level_before AS is_worse,
        ln(1 + coalesce(rule.threshold, 0.03)) + 2 * ln(1 + rounding) AS least_size,
        abs(level_after - level_before) < least_size AS is_small
    FROM series_moves AS m
    LEFT JOIN LATERAL (
        SELECT threshold, is_ignored FROM regression_rules AS r
        WHERE m.device LIKE r.device ESCAPE '\' AND m.config LIKE r.config ESCAPE '\'
            AND m.subject LIKE r.subject ESCAPE '\' AND m.metric LIKE r.metric ESCAPE '\'
        ORDER BY position LIMIT 1
    ) AS rule ON true
    WHERE is_ignored IS NOT true
),
-- The pieces of a long drift are one change, and so are small moves that follow each other in one direction.
linked AS (
    SELECT *, sum(starts::INT) OVER (PARTITION BY series_key ORDER BY first_at) AS place
    FROM (
        SELECT
            *,
            (is_worse = lag(is_worse) OVER own AND (
                (is_small AND lag(is_small) OVER own) OR (kind <> 'step' AND lag(kind) OVER own = 'unfinished drift')
            )) IS NOT true AS starts
        FROM moves
        WHERE kind <> 'latest'
        WINDOW own AS (PARTITION BY series_key ORDER BY first_at)
    )
),
joined AS (
    SELECT *
    FROM (
        SELECT * REPLACE (
            CASE WHEN count(*) OVER whole = 1 AND kind = 'step' THEN 'step' ELSE 'drift' END AS kind,
            max_by(level_after, first_at) OVER whole AS level_after,
            max_by(reached_labels, first_at) OVER whole AS reached_labels,
            max(reached_at) OVER whole AS reached_at
        )
        FROM linked
        WINDOW whole AS (PARTITION BY series_key, place)
    )
    WHERE starts AND abs(level_after - level_before) >= least_size
),
-- Drifts of one track that overlap are one finding. So are steps at one commit, or in one run.
named AS (
    SELECT
        *,
        level_after - level_before AS size,
        left(md5(concat_ws(
            '|', domain, device, origin, metric, is_worse, kind,
            CASE kind WHEN 'drift' THEN max(opens_at) OVER alike::VARCHAR
                ELSE concat(coalesce(first_commit, first_run), '|', first_at::DATE) END
        )), 8) AS change_id
    FROM (
        SELECT *, CASE WHEN (max(reached_at) OVER (alike ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) >= first_at) IS NOT true THEN first_at END AS opens_at
        FROM joined
        WINDOW alike AS (PARTITION BY track_key, is_worse, kind ORDER BY first_at, series_key)
    )
    WINDOW alike AS (PARTITION BY track_key, is_worse, kind ORDER BY first_at, series_key)
),
-- An acceptance is matched by levels, since later runs may move a change's commit and refine its size.
matched AS (
    SELECT
        c.*,
        (
            SELECT max_by({reason: reason, id: a.change_id, size: a.level_after - a.level_before}, accepted_at)
            FROM accepted_changes AS a
            WHERE (a.domain, a.device, a.config, a.subject, a.metric, a.origin) = (c.domain, c.device, c.config, c.subject, c.metric, c.origin)
                AND c.is_worse AND c.last_good_at <= a.until AND (c.level_before + c.level_after) / 2 > a.level_before
                AND c.level_after < a.level_after + greatest(c.least_size, (a.level_after - a.level_before) / 3)
        ) AS acceptance,
        (
            SELECT min_by({"commit": later.first_commit, run: later.first_run, "at": later.first_at}, later.first_at)
            FROM moves AS later
            WHERE later.series_key = c.series_key AND later.first_at > c.reached_at AND c.is_worse AND NOT later.is_worse
                AND later.level_after < c.level_before + least(c.least_size, c.size / 2)
        ) AS fix,
        (SELECT max_by(level_after, first_at) FROM moves AS later WHERE later.series_key = c.series_key AND later.kind <> 'latest') AS level_now
    FROM named AS c
),
judged AS (
    SELECT
        *,
        -- A noisy series may show an accepted change only later.
        coalesce(
            acceptance.reason,
            CASE WHEN size < least_size + max(acceptance.size) OVER finding THEN max(acceptance.reason) OVER finding END
        ) AS reason,
        CASE WHEN NOT is_worse THEN 'improved' WHEN fix IS NOT NULL THEN 'fixed' WHEN reason IS NULL THEN 'open' ELSE 'accepted' END AS state,
        CASE better WHEN 'lower' THEN 1 ELSE -1 END AS sign,
        list_sort(list_distinct(list_concat(map_keys(last_good_labels), map_keys(reached_labels)))) AS keys
    FROM matched
    WINDOW finding AS (PARTITION BY change_id)
)
SELECT
    change_id, domain, device, config, subject, metric, origin, kind, state,
    state = 'open' AND series_key NOT IN (SELECT series_key FROM series_verdicts WHERE status = 'retired') AS fails,
    CASE WHEN size > 300 THEN 'inf' ELSE exp(size) - 1 END AS worse_by,
    CASE WHEN state IN ('open', 'accepted') AND level_now < level_after - least_size AND size <= 300 THEN exp(level_now - level_before) - 1 END AS now_worse_by,
    CASE WHEN sign * level_before < -600 THEN 0 ELSE exp(sign * level_before) END AS value_before,
    CASE WHEN sign * level_after < -600 THEN 0 ELSE exp(sign * level_after) END AS value_after,
    unit,
    first_commit, last_good_labels['commit'] AS last_good_commit, first_run, last_good_run, first_at, last_good_at, reached_at,
    map_from_entries([
        (key, concat(coalesce(last_good_labels[key], '(none)'), ' -> ', coalesce(reached_labels[key], '(none)')))
        FOR key IN keys
        IF key NOT IN ('commit', 'branch', 'commit_time', 'started_at') AND last_good_labels[key] IS DISTINCT FROM reached_labels[key]
    ]) AS changed_labels,
    map_from_entries([
        (key, reached_labels[key]) FOR key IN keys
        IF key NOT IN ('branch', 'commit_time', 'started_at') AND last_good_labels[key] = reached_labels[key]
    ]) AS same_labels,
    reason, acceptance.id AS accepted_as, is_inherited, first_source, last_good_source, scope,
    fix."commit" AS fixed_commit, fix.run AS fixed_run, fix."at" AS fixed_at, change_id AS derived_id
FROM judged AS c
