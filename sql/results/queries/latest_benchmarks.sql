-- Each benchmark's latest value: the median of its repeats, in a unit that suits its size.
--
-- device: Only this device.
-- benchmark: Only subjects that contain this text.
-- benchmark_values: SELECT subject FROM benchmark_results
-- branch: This branch, in place of the main ones.
-- branch_values: SELECT labels['branch'] FROM benchmark_results
WITH results AS NOT MATERIALIZED (
    SELECT
        *, hash(device, config, subject, metric, unit, origin) AS series,
        if(measured_at BETWEEN run_started_at AND run_ended_at, run_started_at, measured_at) + to_microseconds(run_order) AS ran_at
    FROM benchmark_results
    WHERE ($device IS NULL OR device = $device) AND ($benchmark IS NULL OR contains(subject, $benchmark::VARCHAR))
),
chosen AS NOT MATERIALIZED (
    SELECT r.*, coalesce(placed_at, ran_at) AS "at"
    FROM results AS r
    LEFT JOIN run_places AS p
        ON (p.source, p.device, p.run_id) = (r.source_id, r.device, r.run_id) AND ran_at BETWEEN first_at AND last_at AND role <> 'in order'
    WHERE CASE
        WHEN $branch IS NOT NULL THEN r.labels['branch'] = $branch
        ELSE coalesce(r.labels['branch'] IN (FROM main_branches), true) AND (role IS NULL OR role IN ('fills a gap', 'draft'))
    END
),
newest AS (
    SELECT series, max("at") AS newest_at, unnest(max_by({run_id: run_id, source_id: source_id}, ("at", ingested_at, source_line)))
    FROM chosen
    JOIN (SELECT source_id, ingested_at FROM sources) USING (source_id)
    GROUP BY series
),
latest AS (
    SELECT
        device, config, subject, metric, unit, origin, run_id,
        CASE WHEN count(failure) = 0 THEN median(value) END AS value, sum(coalesce(n_repeats, 1))::BIGINT AS n_repeats,
        coalesce(min(failure), min(caveat)) AS remark, max(measured_at) AS measured_at,
        max_by(concat(source_id, ':' || source_line), ("at", source_line)) AS source
    FROM chosen
    JOIN newest USING (series, run_id, source_id) -- a later file of a run is a retry
    WHERE (run_id <> source_id AND run_id IS DISTINCT FROM labels['commit']) OR "at" = newest_at -- or else each time is a run
    GROUP BY ALL
),
scaled AS (
    SELECT
        *,
        CASE
            WHEN NOT value > 0 OR value IS NULL THEN 0
            WHEN unit IN ('s', 'J') THEN greatest(-3, least(0, floor(log10(value) / 3)))
            WHEN unit IN ('B', 'B/s', 'bit/s', 'FLOP/s') THEN greatest(0, least(4, floor(log10(value) / 3)))
            ELSE 0
        END::INT AS thousands
    FROM latest
)
SELECT
    device, config, subject, metric,
    if(value / 1000 ** thousands >= 1e6, round(value / 1000 ** thousands), printf('%.6g', value / 1000 ** thousands)::DOUBLE) AS value,
    ['n', 'u', 'm', '', 'k', 'M', 'G', 'T'][thousands + 4] || unit AS unit,
    n_repeats, measured_at, origin,
    coalesce(remark, (
        SELECT min(caveat) FROM throttled_runs AS t WHERE t.run_id = scaled.run_id AND t.device IN (scaled.device, 'unknown')
    )) AS remark,
    source
FROM scaled
ORDER BY device, config, subject, metric
