-- One row per device, domain and run that is the latest for some series: whether it is worse than the device's past
-- runs explain. docs/regression-method.md has the rule.
--
-- refresh: series_points by device
-- fails: Whether it has a suspect.
-- n_judged: Series with enough history.
-- n_unjudged: Series with too little.
-- n_regressed: Series that regressed; in a large run, a few do by chance.
-- n_beyond_noise: Series that are worse than noise has made any in the earlier runs.
-- n_slower_kernels: Kernels that stand out on most of their shapes, and on at least 3.
-- n_broken: Series that turned invalid or are missing.
-- n_improved: Series that improved.
-- mean_worse_by: The geometric mean of their changes. [fraction]
-- noise: The median of their spreads. [fraction]
-- n_measured: The series that the run has a result for.
-- n_absent: If it is incomplete, the series that the runs before it had and that it never reached; otherwise 0.
-- suspects: The series that fail it, each with its cause: alone, together, shift, invalid or missing.
WITH histories AS (
    -- Subjects can be a thousand characters long, so they stay out of all that cannot spill to the disk.
    SELECT
        any_value(hash(domain, device, config, subject, metric, origin)) AS subject_key,
        any_value(hash(domain, device, config, scope, origin, subject, metric, unit)) AS verdict_key,
        any_value(CASE better WHEN 'lower' THEN 1 ELSE -1 END) AS sign, series_key,
        max_by({value: value, rounding: rounding, "at": "at", run: hash(run_id), moment: moment_key}, ("at", arrival), 26) AS recent
    FROM series_points
    LEFT JOIN (SELECT source_id AS source, row_number() OVER (ORDER BY ingested_at, path) AS arrival FROM sources) USING (source)
    GROUP BY series_key
),
-- After an acceptance, a series is judged against the accepted level until its baseline has caught up.
accepted AS (
    SELECT
        series_key,
        max(level_after) FILTER (WHERE until >= recent[:21][-1]."at") AS accepted_level,
        bool_or(level_after IS NULL AND until >= list_filter(recent, lambda p: p.value IS NOT NULL)[1]."at") AS may_be_broken
    FROM histories
    JOIN accepted_changes ON subject_key = hash(domain, device, config, subject, metric, origin)
    GROUP BY series_key
),
verdicts AS NOT MATERIALIZED (
    SELECT *, hash(domain, device, config, scope, origin, subject, metric, unit) AS verdict_key FROM series_verdicts
),
series AS MATERIALIZED (
    SELECT
        v.*, series_key, sign, recent, may_be_broken,
        hash(domain, device, run_id) AS run, hash(domain, device, run_id, origin, metric) AS track,
        greatest(sign * ln(greatest(baseline, 1e-300)), accepted_level) AS reference,
        ln(1 + recent[1].rounding) + ln(1 + recent[2].rounding) AS slack
    FROM (
        SELECT * EXCLUDE (subject), hash(config, replace(subject, scope, '')) AS kernel_key, subject <> scope AS is_kernel
        FROM verdicts
    ) AS v
    JOIN histories USING (verdict_key)
    LEFT JOIN accepted USING (series_key)
),
-- `back` is 1 for the run that is judged. A distance is a logarithm, and above 0 if the point is worse.
distances AS MATERIALIZED (
    SELECT
        track, series_key, back, CASE WHEN back > 1 THEN point.moment ELSE 0 END AS moment,
        sign * ln(greatest(point.value, 1e-300)) - reference AS distance
    FROM (SELECT *, unnest(recent) AS point, generate_subscripts(recent, 1) AS back FROM series WHERE worse_by IS NOT NULL)
    WHERE point.value IS NOT NULL
),
-- A blip is how far a value stands above both its neighbours: noise, since it did not last.
shifts AS MATERIALIZED (
    SELECT
        *,
        sqrt(greatest(1, scatter / nullif(median(scatter) OVER (PARTITION BY track), 0))) AS unrest,
        shift - greatest(lag(shift) OVER own, lead(shift) OVER own) AS blip,
        abs(shift - lead(shift) OVER own) AS jump
    FROM (
        SELECT
            track, moment, avg(back) AS age,
            CASE WHEN count(*) >= 8 THEN median(distance) ELSE 0 END AS shift,
            quantile_disc(distance, 0.5) AS lower_median,
            CASE WHEN count(*) >= 8 THEN mad(distance) END AS scatter
        FROM distances
        GROUP BY track, moment
    )
    WINDOW own AS (PARTITION BY track ORDER BY age, moment)
),
residuals AS MATERIALIZED (
    SELECT
        track, series_key, moment, back, distance, unrest, distance - shift AS residual,
        (residual - greatest(lag(residual) OVER own, lead(residual) OVER own)) / unrest AS own_blip,
        abs(residual - lead(residual) OVER own) AS own_jump
    FROM distances
    JOIN shifts USING (track, moment)
    WINDOW own AS (PARTITION BY series_key ORDER BY back)
),
-- The median jump between two normal values is 0.954 standard deviations.
series_noise AS MATERIALIZED (
    SELECT
        series_key, count(*) AS n_earlier, max(own_blip) AS largest_blip,
        greatest(median(own_jump), median(median(own_jump)) OVER (PARTITION BY track)) / 0.954 AS deviation
    FROM residuals
    WHERE back > 1
    GROUP BY track, series_key
),
track_noise AS (
    SELECT track, median(largest_blip) AS usual_blip, max(n_blips) AS most_blips
    FROM (
        SELECT track, max(own_blip) AS largest_blip, count(*) FILTER (WHERE own_blip > greatest(ln(1.05), 4 * deviation)) AS n_blips
        FROM residuals
        JOIN series_noise USING (series_key)
        WHERE back > 1
        GROUP BY track, moment
    )
    GROUP BY track
),
latest_shifts AS (
    SELECT
        track, max(shift) FILTER (WHERE moment = 0) AS shift,
        max(shift) FILTER (WHERE moment = 0) > greatest(
            1.5 * max(blip) FILTER (WHERE moment <> 0), 6 * median(jump) FILTER (WHERE moment <> 0) / 0.954
        )
            -- If exactly half of the series moved, the median lies between the halves, where no series is.
            AND bool_or(moment = 0 AND lower_median > shifts.shift / 2) AS is_shifted
    FROM shifts
    GROUP BY track
),
marked AS (
    SELECT
        series_key, track, run, kernel_key, is_kernel, status, n_earlier, distance, residual, most_blips, shift,
        residual / unrest AS excess, count(*) OVER (PARTITION BY track) AS n_in_track,
        least(residual, distance) > ln(1 + coalesce(rule_threshold, 0.05)) + slack AND excess > 4 * deviation AS stands_out,
        stands_out AND excess > greatest(
            (1 + sqrt(2 * ln(100 * n_in_track))) * deviation, 2.5 * largest_blip, 3.5 * usual_blip
        ) AS is_alone,
        is_shifted AND shift > ln(1 + coalesce(rule_threshold, 0.03)) + slack AS follows_shift
    FROM (FROM residuals WHERE back = 1)
    JOIN series USING (track, series_key)
    JOIN series_noise USING (series_key)
    JOIN track_noise USING (track)
    JOIN latest_shifts USING (track)
),
grouped AS (
    SELECT
        *,
        is_kernel AND count_if(stands_out) OVER kernel > greatest(2, count(*) OVER kernel / 2) AS is_slower_kernel,
        -- Where a crowd stands out, a noisier series belongs to it if it is nearer to the crowd than to its baseline.
        count_if(stands_out) OVER (PARTITION BY track) >= 2 * most_blips + 5 AND (
            stands_out OR (status = 'regressed' AND residual > median(residual) FILTER (WHERE stands_out) OVER (PARTITION BY track) / 2)
        ) AS is_in_crowd
    FROM marked
    WINDOW kernel AS (PARTITION BY track, kernel_key)
),
causes AS (
    SELECT
        series_key, is_slower_kernel,
        CASE WHEN is_in_crowd OR (stands_out AND is_slower_kernel) THEN 'together' WHEN is_alone THEN 'alone' END AS own_cause,
        CASE
            -- A short history says little about a machine's outliers, so a few of them do not yet fail a run.
            WHEN own_cause IS NOT NULL AND (
                n_earlier >= 8 OR is_slower_kernel OR distance > ln(5) OR count(own_cause) OVER (PARTITION BY track) > 0.02 * n_in_track
            ) THEN own_cause
            WHEN follows_shift THEN 'shift'
        END AS cause,
        CASE cause WHEN 'shift' THEN shift ELSE distance END AS size
    FROM grouped
),
-- A run is incomplete if it is a tenth smaller than the 5 before it, and their other series have had no result since.
sizes AS (
    SELECT domain, device, point.run AS earlier, count(DISTINCT series_key) AS size,
        count(*) FILTER (WHERE back = 1 AND status <> 'retired') AS n_left
    FROM (SELECT *, unnest(recent) AS point, generate_subscripts(recent, 1) AS back FROM series)
    GROUP BY ALL
),
predecessors AS (
    SELECT run, median(size) AS usual_size, sum(n_left) AS n_left
    FROM (
        SELECT DISTINCT run, domain, device, recent[1].run AS own, unnest([p.run FOR p IN recent[2:6]]) AS earlier
        FROM series
        WHERE recent[1].run = hash(run_id)
    )
    JOIN sizes USING (domain, device, earlier)
    WHERE earlier <> own
    GROUP BY run
    HAVING count(*) >= 2
),
suspects AS (
    SELECT verdict_key, series_key
    FROM series
    LEFT JOIN causes USING (series_key)
    WHERE cause IS NOT NULL OR (status IN ('invalid', 'missing') AND may_be_broken IS NOT true)
),
named AS (
    SELECT series_key, subject FROM verdicts JOIN suspects USING (verdict_key)
),
counted AS (
    SELECT
        domain, device, run_id, run,
        count(worse_by) AS n_judged,
        count(*) FILTER (WHERE status = 'too little history') AS n_unjudged,
        count(*) FILTER (WHERE status = 'regressed') AS n_regressed,
        count(coalesce(own_cause, cause)) AS n_beyond_noise,
        count(*) FILTER (WHERE status IN ('invalid', 'missing')) AS n_broken,
        count(*) FILTER (WHERE status = 'improved') AS n_improved,
        round(exp(avg(CASE WHEN worse_by > -1 AND isfinite(worse_by) THEN ln(1 + worse_by) END)) - 1, 9) AS mean_worse_by,
        median(spread) FILTER (WHERE isfinite(spread)) AS noise,
        max(measured_at) AS measured_at,
        string_agg(DISTINCT origin, ', ' ORDER BY origin) AS origin,
        min(source) AS source,
        count(DISTINCT kernel_key) FILTER (WHERE is_slower_kernel) AS n_slower_kernels,
        coalesce(list_sort(list({
            config: config, subject: subject, metric: metric, origin: origin, scope: scope, cause: coalesce(cause, status),
            value_before: CASE WHEN sign * reference < -600 THEN 0 ELSE exp(sign * reference) END,
            value_after: CASE cause WHEN 'shift' THEN exp(sign * (reference + size)) ELSE value END,
            worse_by: CASE WHEN size > 300 THEN 'inf' ELSE exp(size) - 1 END, unit: unit
        }) FILTER (WHERE named.series_key IS NOT NULL)), []) AS suspects
    FROM series
    LEFT JOIN causes USING (series_key)
    LEFT JOIN named USING (series_key)
    GROUP BY domain, device, run_id, run
)
SELECT
    c.domain, c.device, run_id, len(suspects) > 0 AS fails,
    c.* EXCLUDE (domain, device, run_id, run, suspects),
    coalesce(size, 0) AS n_measured,
    CASE WHEN n_measured < 0.9 * usual_size THEN least(p.n_left, usual_size - n_measured) ELSE 0 END::BIGINT AS n_absent,
    suspects
FROM counted AS c
LEFT JOIN sizes AS s ON (s.domain, s.device, s.earlier) = (c.domain, c.device, hash(run_id))
LEFT JOIN predecessors AS p USING (run)
