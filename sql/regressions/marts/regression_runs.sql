-- One row per device, domain and run that is the latest for some series: whether it is worse than the device's past
-- runs explain. docs/regression-method.md has the rule.
--
-- refresh: series_points by device
-- fails: Whether it has a suspect.
-- n_judged: Series with enough history.
-- n_unjudged: Series with too little.
-- n_regressed: Series that regressed; in a large run, a few do by chance.
-- n_beyond_noise: Series that are worse than the noise of the earlier runs explains.
-- n_slower_kernels: Kernels that stand out on most of their shapes, and on at least 3.
-- n_broken: Series that turned invalid or are missing.
-- n_improved: Series that improved.
-- mean_worse_by: The geometric mean of their changes. [fraction]
-- noise: The median of their spreads. [fraction]
-- n_measured: The series that have their latest result in it.
-- n_absent: The series that it left out; see left_out_series.
-- suspects: The series that fail it, each with its cause: alone, together, shift, invalid or missing.
WITH rule AS (
    SELECT
        -- A distance is the logarithm of a value over its level, and above 0 if the value is worse.
        ln(1.45) AS large,            -- is beyond any ordinary noise, unless the series often gets that far:
        1.5 AS large_reaches,
        8 AS deviations,              -- real noise has heavy tails, so a smaller distance must pass both of these
        3 AS reaches,
        2.5 AS wild_reaches,          -- and be this far beyond the wild values that most runs of the device have
        4 AS standing_out,            -- the deviations of a wild value, or of one that may count with others
        ln(1.03) AS least_shift,
        3 AS series_for_a_shift,
        8 AS series_for_a_scatter,
        25 AS full_history,           -- with fewer runs, the bounds grow by this power of how many times fewer:
        0.25 AS doubt_power
),
histories AS (
    -- Subjects can be a thousand characters long, so they stay out of all that cannot spill to the disk.
    SELECT
        series_key, any_value(track_key) AS track_key,
        max_by({
            level: CASE WHEN value >= 0 THEN if(better = 'lower', 1, -1) * ln(greatest(value, 1e-300)) END, "at": "at", moment: moment_key
        }, ("at", arrival), 26) AS recent
    FROM series_points
    LEFT JOIN (SELECT source_id AS source, row_number() OVER (ORDER BY ingested_at, path) AS arrival FROM sources) USING (source)
    GROUP BY series_key
),
-- An acceptance holds until the baseline has caught up with it, or the series has come back.
accepted AS (
    SELECT
        series_key,
        max(level_after) FILTER (
            WHERE until >= recent[1]."at"
                OR (until >= level_since AND greatest(recent[2].level, recent[3].level) > (level_before + level_after) / 2)
        ) AS accepted_level,
        bool_or(level_after IS NULL AND until >= last_good."at") AS may_be_broken
    FROM series_verdicts
    JOIN accepted_changes USING (domain, device, config, subject, metric, origin)
    JOIN histories USING (series_key)
    GROUP BY series_key
),
series AS MATERIALIZED (
    SELECT
        series_key, recent, status, rule_threshold, ln(1 + least_change) AS least_distance, ln(1 + rounding) AS slack,
        hash(run_id, track_key) AS track,
        if(subject = scope, NULL, hash(config, replace(subject, scope, ''))) AS kernel,
        if(better = 'lower', 1, -1) * ln(greatest(baseline, 1e-300)) AS level, greatest(level, accepted_level) AS reference
    FROM series_verdicts
    JOIN histories USING (series_key)
    LEFT JOIN accepted USING (series_key)
    WHERE worse_by IS NOT NULL
),
-- `back` is 1 for the run that is judged. A point from before a move is measured from the level of its own time.
-- The two runs before the latest may already show its change, so they are not taken for noise if there are enough others.
distances AS MATERIALIZED (
    SELECT
        track, p.series_key, back, if(back = 1, 0, point.moment) AS moment,
        point.level - if(back = 1, reference, coalesce(if(first_at < latest_at, level_before, NULL), level)) AS distance
    FROM (
        SELECT *, unnest(recent) AS point, generate_subscripts(recent, 1) AS back, recent[1]."at" AS latest_at, len(recent) AS n_points
        FROM series
    ) AS p
    ASOF LEFT JOIN series_moves AS m ON m.series_key = p.series_key AND m.first_at > p.point."at"
    WHERE point.level IS NOT NULL AND (back = 1 OR back > least(3, n_points - 5))
),
-- A run's shift is how much worse all its series are. What a series has beyond that is its residual.
shifts AS MATERIALIZED (
    SELECT
        track, moment, count(*) AS width, if(width >= series_for_a_shift, median(distance), 0) AS shift,
        CASE WHEN width >= series_for_a_scatter THEN mad(distance) END AS scatter
    FROM distances, rule
    GROUP BY track, moment, series_for_a_shift, series_for_a_scatter
),
-- The reach of some values is how far they get but for the worst tenth. That of the distances leaves out at least one,
-- so that an old spike hides no large change. The row with no series is that of the shift, in both directions: a machine
-- that is often fast may as well be slow.
noise AS MATERIALIZED (
    SELECT
        track, series_key, count(*) AS n_earlier, 1.4826 * median(abs(residual)) AS own_deviation,
        greatest(own_deviation, if(series_key IS NULL, 0, median(own_deviation) OVER (PARTITION BY track, series_key IS NULL))) AS deviation,
        max(residual, 3)[1 + n_earlier // 10] AS reach,
        max(distance, 3)[greatest(2, 1 + n_earlier // 10)] AS raw_reach
    FROM (
        SELECT track, series_key, moment, distance, distance - shift AS residual FROM distances JOIN shifts USING (track, moment)
        UNION ALL
        SELECT track, NULL, moment, shift, abs(shift) FROM shifts
    )
    WHERE moment <> 0
    GROUP BY track, series_key
),
wild_values AS (
    SELECT track, quantile_disc(worst, 0.8) AS wild_reach, max(n_wild) AS most_wild, median(scatter) AS usual_scatter
    FROM (
        SELECT
            track, scatter, max(if(distance - shift > standing_out * deviation, distance - shift, 0)) AS worst,
            count_if(distance - shift > greatest(least_distance, standing_out * deviation)) AS n_wild
        FROM distances
        JOIN shifts USING (track, moment)
        JOIN noise USING (track, series_key)
        JOIN (SELECT series_key, least_distance FROM series) USING (series_key)
        CROSS JOIN rule
        WHERE moment <> 0
        GROUP BY track, moment, scatter
    )
    GROUP BY track
),
marked AS (
    SELECT
        s.series_key, track, kernel, status, reference, distance, most_wild, distance - shift AS residual,
        greatest(1, (full_history / (len(recent) - 1)) ** doubt_power) AS doubt,
        -- A run whose series scatter more than usual proves less.
        residual / sqrt(greatest(1, scatter / nullif(usual_scatter, 0))) AS excess,
        distance > greatest(least_distance, doubt * large, doubt * large_reaches * n.raw_reach) AS is_large,
        least(residual, distance) > least_distance AND excess > standing_out * n.deviation AS stands_out,
        stands_out AND excess > doubt * greatest(deviations * n.deviation, reaches * n.reach, wild_reaches * wild_reach) AS is_alone,
        distance > shift / 2 AND shift > greatest(
            if(rule_threshold IS NULL, least_shift + slack, least_distance),
            doubt * deviations * of_shift.deviation, doubt * reaches * of_shift.reach
        ) AS follows_shift
    FROM series AS s
    JOIN (FROM distances WHERE back = 1) USING (track, series_key)
    JOIN shifts USING (track, moment)
    JOIN noise AS n USING (track, series_key)
    JOIN (SELECT track, deviation, reach FROM noise WHERE series_key IS NULL) AS of_shift USING (track)
    JOIN wild_values USING (track)
    CROSS JOIN rule
),
causes AS (
    SELECT
        series_key, kernel, reference, distance,
        kernel IS NOT NULL AND count_if(stands_out) OVER of_kernel > greatest(2, count(*) OVER of_kernel / 2) AS is_slower_kernel,
        -- Where a crowd stands out, a noisier series belongs to it if it is nearer to the crowd than to its baseline.
        count_if(stands_out) OVER of_run >= 2 * most_wild + 5 AND (
            stands_out OR (status = 'regressed' AND residual > median(residual) FILTER (WHERE stands_out) OVER of_run / 2)
        ) AS is_in_crowd,
        CASE
            WHEN is_in_crowd OR (stands_out AND is_slower_kernel) THEN 'together'
            WHEN is_alone THEN 'alone'
            WHEN follows_shift THEN 'shift'
            WHEN is_large THEN 'alone'
        END AS cause
    FROM marked
    WINDOW of_run AS (PARTITION BY track), of_kernel AS (PARTITION BY track, kernel)
),
runs AS (
    SELECT
        domain, device, run_id,
        count(worse_by) AS n_judged,
        count(*) FILTER (WHERE status = 'too little history') AS n_unjudged,
        count(*) FILTER (WHERE status = 'regressed') AS n_regressed,
        count(cause) AS n_beyond_noise,
        count(*) FILTER (WHERE status IN ('invalid', 'missing')) AS n_broken,
        count(*) FILTER (WHERE status = 'improved') AS n_improved,
        round(exp(avg(CASE WHEN worse_by > -1 AND isfinite(worse_by) THEN ln(1 + worse_by) END)) - 1, 9) AS mean_worse_by,
        median(spread) FILTER (WHERE isfinite(spread)) AS noise,
        max(measured_at) AS measured_at,
        string_agg(DISTINCT origin, ', ' ORDER BY origin) AS origin,
        min(source) AS source,
        count(DISTINCT kernel) FILTER (WHERE is_slower_kernel) AS n_slower_kernels,
        count(*) FILTER (WHERE status NOT IN ('missing', 'retired')) AS n_measured,
        coalesce(list_sort(list({
            config: config, subject: subject, metric: metric, origin: origin, scope: scope, cause: coalesce(cause, status),
            value_before: CASE WHEN cause IS NULL OR baseline = 0 THEN baseline ELSE exp(if(better = 'lower', 1, -1) * reference) END,
            value_after: value, worse_by: CASE WHEN distance > 300 THEN 'inf' ELSE exp(distance) - 1 END, unit: unit
        }) FILTER (WHERE cause IS NOT NULL OR (status IN ('invalid', 'missing') AND may_be_broken IS NOT true))), []) AS suspects
    FROM series_verdicts
    LEFT JOIN causes USING (series_key)
    LEFT JOIN accepted USING (series_key)
    GROUP BY domain, device, run_id
)
SELECT
    domain, device, run_id, len(suspects) > 0 AS fails,
    runs.* EXCLUDE (domain, device, run_id, suspects), coalesce(n_absent, 0) AS n_absent, suspects
FROM runs
LEFT JOIN (SELECT domain, device, run_id, count(*) AS n_absent FROM left_out_series GROUP BY ALL) USING (domain, device, run_id)
