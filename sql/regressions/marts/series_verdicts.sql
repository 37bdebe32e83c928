-- One row per watched series: its latest value against its own history. docs/regression-method.md has the rule.
--
-- refresh: series_points by peers
-- status: ok, regressed, improved, invalid, missing, retired, ignored, or too little history.
-- value: The latest; the median, if its run repeated it, and NULL if the last repeat failed.
-- baseline: Its level before that: the median of up to 20 values since its last move.
-- worse_by: How much worse the value is than the baseline; below 0 if it is better. [fraction]
-- spread: The history's robust standard deviation. [fraction]
-- threshold: The worse_by that counts: the larger of 5% or its rule's threshold and 2.5 spreads, widened by the rounding
--   of both values. [fraction]
-- n_history: The earlier values that it is judged by.
-- run_id: The run that it is judged in: its latest, or the latest that lacks it.
-- measured_at: That run's place in history. [UTC]
-- baseline_source: The source or materialization of the history's value nearest the baseline.
-- source: The source or materialization of the latest value, or of the run that lacks it.
-- is_gone: Whether it was measured regularly, and the last 3 or more whole runs of its shape lack it.
-- rule_threshold: The threshold of the first rule that matches it. [fraction]
-- least_change: The threshold without the spreads. [fraction]
-- rounding: The most that rounding can have added to worse_by. [fraction]
-- level_since: When the values behind the baseline begin. [UTC]
-- last_good: The last run in which it was nearer to the baseline than to the latest value.
-- first_bad: The run after that.
-- better: lower or higher.
-- version: Of the benchmark's own code.
-- series_key: Internal: a hash of the series.
-- peers_key: Internal: a hash of its peer group, such as the kernels of a shape.
WITH rule AS (
    SELECT
        5 AS fewest_points,
        0.05 AS least_change,
        2.5 AS spreads,
        3 AS gone_after_runs,
        5 AS retired_after_runs
),
series AS (
    SELECT
        series_key, peers_key,
        max_by({
            domain: domain, device: device, config: config, scope: scope, origin: origin, subject: subject, metric: metric,
            unit: unit, better: better, version: version, failure: failure, line: line
        }, ("at", arrival)) AS named,
        max_by({
            run_id: run_id, "at": "at", source: source, moment_key: moment_key, value: value, better: better, rounding: rounding
        }, ("at", arrival), 26) AS recent
    FROM series_points
    LEFT JOIN (SELECT source_id AS source, row_number() OVER (ORDER BY ingested_at, path) AS arrival FROM sources) USING (source)
    GROUP BY ALL
),
-- A run is whole if it has over half of the kernels of the shape. One with fewer was meant to be a part, and shows none
-- to be missing. So each moment counts the later runs that over half of its series have had.
moments AS (
    SELECT
        peers_key, moment.moment_key, quantile_disc(n_later, 0.5) AS n_later, max_by(latest, (latest."at", latest.source)) AS latest
    FROM (
        SELECT peers_key, unnest(recent) AS moment, generate_subscripts(recent, 1) - 1 AS n_later, recent[1] AS latest FROM series
        UNION ALL
        -- A series whose recent points all come after another's last one no longer shows that it was there.
        SELECT peers_key, ended.moment, len(recent), recent[1]
        FROM series
        JOIN (SELECT DISTINCT peers_key, recent[1] AS moment FROM series) AS ended USING (peers_key)
        WHERE recent[26]."at" > ended.moment."at"
    )
    GROUP BY ALL
),
histories AS (
    SELECT
        s.* EXCLUDE (named), unnest(named), own.n_later AS n_absent, own.latest AS lacking,
        len(recent) >= 3 AND (third.n_later <= own.n_later + 3 OR own.n_later > 20) AS is_regular,
        -- A rate and its inverse are one series, which takes the form of its latest point.
        [
            {value: if(p.better = named.better, p.value, 1 / p.value), "at": p."at", source: p.source, rounding: p.rounding}
            FOR p IN recent[2:] IF p.value >= 0
        ][:20] AS past,
        named.version IS DISTINCT FROM max_by(named.version, recent[1]."at") OVER (PARTITION BY s.peers_key, named.subject)
            AS is_replaced,
        move
    FROM series AS s
    JOIN moments AS own ON (own.peers_key, own.moment_key) = (s.peers_key, recent[1].moment_key)
    LEFT JOIN moments AS third ON (third.peers_key, third.moment_key) = (s.peers_key, recent[3].moment_key)
    ASOF LEFT JOIN (
        SELECT series_key, first_at, {kind: kind, level: level_after, since: if(kind = 'latest', first_at, reached_at)} AS move
        FROM series_moves
    ) AS m ON m.series_key = s.series_key AND m.first_at < s.recent[1]."at"
),
baselines AS (
    SELECT
        h.*, rule_threshold, is_ignored, len(past) AS n_history, recent[1].value AS value,
        list_filter(past, lambda p: move IS NULL OR p."at" >= move.since) AS since_move,
        if(len(since_move) > 0, since_move, past[:fewest_points]) AS kept,
        CASE
            WHEN move.kind = 'step' AND len(since_move) < fewest_points AND abs(move.level) < 600
                THEN exp(if(better = 'lower', 1, -1) * move.level)
            ELSE list_median([p.value FOR p IN kept])
        END AS baseline
    FROM histories AS h
    CROSS JOIN rule
    LEFT JOIN LATERAL (
        SELECT threshold AS rule_threshold, is_ignored FROM regression_rules AS r
        WHERE h.device LIKE r.device ESCAPE '\' AND h.config LIKE r.config ESCAPE '\'
            AND h.subject LIKE r.subject ESCAPE '\' AND h.metric LIKE r.metric ESCAPE '\'
        ORDER BY position LIMIT 1
    ) ON true
),
judged AS (
    SELECT
        b.*, n_history >= fewest_points AS has_history,
        CASE
            -- The median absolute deviation, scaled to a standard deviation and for few values.
            WHEN len(kept) >= fewest_points
                THEN 1.4826 * len(kept) / (len(kept) - 0.8) * list_median([if(p.value = baseline, 0, abs(p.value / baseline - 1)) FOR p IN kept])
            -- Just after a move, the jumps from run to run show the noise. Their median is 0.954 standard deviations.
            ELSE list_median([if(p.value = past[i].value, 0, abs(p.value / past[i].value - 1)) FOR p, i IN past[2:]]) / 0.954
        END AS spread,
        CASE WHEN value = baseline THEN 1 WHEN better = 'lower' THEN value / baseline ELSE baseline / value END - 1 AS worse_by,
        (1 + list_median([p.rounding FOR p IN kept])) / greatest(1 - recent[1].rounding, 0.01) AS widening,
        (1 + coalesce(rule_threshold, rule.least_change)) * widening - 1 AS own_least_change,
        greatest(own_least_change, (1 + spreads * spread) * widening - 1) AS threshold,
        coalesce(list_position([p.value IS NOT NULL FOR p IN recent], true) - 1, 99) AS n_failed,
        n_absent >= gone_after_runs AND is_regular IS true AS is_gone,
        CASE
            WHEN is_ignored THEN 'ignored'
            WHEN n_absent + n_failed > retired_after_runs OR is_replaced THEN 'retired'
            WHEN n_absent > 0 THEN if(is_regular, 'missing', 'retired')
            WHEN n_failed > 0 THEN if(n_history >= 3, 'invalid', 'too little history')
            WHEN NOT has_history THEN 'too little history'
            WHEN worse_by > threshold THEN 'regressed'
            WHEN 1 / (1 + worse_by) - 1 > threshold THEN 'improved'
            ELSE 'ok'
        END AS status,
        if(n_absent > 0, lacking, recent[1]) AS judged_in,
        if(n_absent > 0, 0, coalesce(list_position([
            p.value IS NOT NULL AND (value IS NULL OR abs(p.value - baseline) <= abs(p.value - value)) FOR p IN recent
        ], true), 2) - 1) AS n_bad
    FROM baselines AS b, rule
)
SELECT
    domain, device, config, subject, metric, origin, status,
    CASE WHEN n_absent = 0 THEN value END AS value,
    baseline,
    unit,
    CASE WHEN status IN ('ok', 'regressed', 'improved') THEN worse_by END AS worse_by,
    CASE WHEN has_history THEN spread END AS spread,
    CASE WHEN has_history THEN threshold END AS threshold,
    n_history,
    CASE WHEN status = 'invalid' THEN failure END AS failure,
    judged_in.run_id,
    judged_in."at" AS measured_at,
    judged_in.source,
    CASE WHEN n_absent = 0 THEN line END AS source_line,
    list_min([(abs(p.value - baseline), p.source) FOR p IN kept])[2] AS baseline_source,
    scope,
    is_gone,
    rule_threshold,
    own_least_change AS least_change,
    widening - 1 AS rounding,
    kept[-1]."at" AS level_since,
    recent[n_bad + 1]::STRUCT(run_id VARCHAR, "at" TIMESTAMP, source VARCHAR, moment_key BIGINT) AS last_good,
    if(n_bad = 0, judged_in, recent[n_bad])::STRUCT(run_id VARCHAR, "at" TIMESTAMP, source VARCHAR, moment_key BIGINT) AS first_bad,
    better, version, series_key, peers_key
FROM judged
