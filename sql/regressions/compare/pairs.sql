-- One row per subject and metric: each side's latest value, NULL if that failed.
-- A side is a device, run, file or label, or the main branches. A device's results are those in main's history.
WITH sides AS NOT MATERIALIZED (
    SELECT
        side, m.* REPLACE (coalesce(placed_at, measured_at) AS measured_at),
        CASE WHEN m.run_id = source_id OR m.run_id = m.labels['commit'] THEN m.measured_at END AS addition
    FROM measurements AS m
    LEFT JOIN (SELECT source, device, run_id, first_at, last_at, role, placed_at FROM run_places WHERE role <> 'in order') AS late
        ON (late.source, late.device, late.run_id) = (coalesce(source_id, materialization_id), m.device, m.run_id)
        AND m.measured_at BETWEEN first_at AND last_at
    CROSS JOIN (
        VALUES
            ('a', $a_device, $a_run, $a_source, $a_key, $a_value, $a_main),
            ('b', $b_device, $b_run, $b_source, $b_key, $b_value, $b_main)
    ) AS chosen (side, its_device, its_run, its_source, its_key, its_value, its_main)
    WHERE is_watched
        AND (
            m.run_id = its_run OR source_id = its_source OR labels[its_key::VARCHAR] = its_value
            OR (
                (m.device = its_device OR its_main IS NOT NULL) AND coalesce(labels['branch'] IN (FROM main_branches), true)
                AND (role IS NULL OR role = 'fills a gap')
            )
        )
),
-- Only the runs that hold a latest value are grouped, since a side may have years of them.
newest AS (
    SELECT side, device, hash(domain, config, subject, metric, unit) AS series, max(measured_at) AS measured_at
    FROM sides
    GROUP BY ALL
),
newest_runs AS (
    SELECT DISTINCT hash(side, device, series, run_id, addition) AS moment
    FROM (SELECT *, hash(domain, config, subject, metric, unit) AS series FROM sides)
    SEMI JOIN newest USING (side, device, series, measured_at)
),
-- Sides that share a device are compared device by device.
pairing AS (
    SELECT bool_or(n = 2) AS by_device FROM (SELECT count(DISTINCT side) AS n FROM newest GROUP BY device)
),
points AS (
    SELECT
        side, domain, config, subject, metric, unit, better, device, origin, CASE WHEN by_device THEN device END AS place,
        if(max_by(value >= 0 IS NOT true, (measured_at, source_line, value IS NULL)), NULL, median(value)) AS value,
        max(measured_at) AS "at", coalesce(max(rounding), 0) AS rounding, run_id, source_id, min(caveat) AS caveat
    FROM sides
    CROSS JOIN pairing
    -- Without IS true this becomes a semi join, for which DuckDB holds the whole history.
    WHERE (hash(side, device, hash(domain, config, subject, metric, unit), run_id, addition) IN (FROM newest_runs)) IS true
    GROUP BY side, domain, config, subject, metric, unit, better, device, origin, place, run_id, addition, source_id
),
compared_devices AS (SELECT device FROM newest),
jumps AS ($jumps),
latest AS (
    SELECT p.* REPLACE (nullif(concat_ws('; ', p.caveat, t.caveat), '') AS caveat), jump
    FROM points AS p
    LEFT JOIN jumps USING (domain, device, config, subject, metric, unit, origin)
    LEFT JOIN sources AS s USING (source_id)
    LEFT JOIN throttled_runs AS t ON t.run_id = p.run_id AND t.device IN (p.device, 'unknown')
    QUALIFY row_number() OVER (
        PARTITION BY side, domain, config, subject, metric, unit, p.device ORDER BY "at" DESC, s.ingested_at DESC, s.path DESC
    ) = 1
)
SELECT
    domain, config, subject, metric, unit,
    a.device AS device_a, b.device AS device_b, a.value AS a, b.value AS b,
    CASE WHEN a.value = b.value THEN 1 WHEN better = 'lower' THEN a.value / b.value ELSE b.value / a.value END AS b_better_by,
    if(a.origin = b.origin, a.origin, concat_ws(' and ', a.origin, b.origin)) AS origin,
    ln(greatest(b_better_by, 1 / b_better_by)) > log_noise AS is_beyond_noise,
    nullif(concat_ws('; ', a.caveat, nullif(b.caveat, a.caveat)), '') AS caveat, log_noise,
    a.run_id AS run_a, b.run_id AS run_b, coalesce(a.source_id, a.run_id) AS source_a, coalesce(b.source_id, b.run_id) AS source_b
FROM (SELECT * EXCLUDE (place), coalesce(place, '') AS place FROM latest WHERE side = 'a') AS a
FULL JOIN (SELECT * EXCLUDE (place), coalesce(place, '') AS place FROM latest WHERE side = 'b') AS b
    USING (domain, config, subject, metric, unit, better, place)
CROSS JOIN unnest([$noise_in_jumps * sqrt((a.jump ** 2 + b.jump ** 2) / 2) + a.rounding + b.rounding + $least_noise]) AS noise (log_noise)
ORDER BY greatest(b_better_by, 1 / b_better_by) DESC NULLS LAST, domain, config, subject
