-- Each model's latest times against a size. The size is that of the input axis that was swept most widely, else the
-- threads. A time is the median, with a range from the fastest call to the 90th percentile, or in a validation the slowest.
--
-- model: Only this model and its parts.
-- device: Only this device.
WITH points AS (
    SELECT *, map_concat(coalesce(axes, MAP {}), MAP {'threads': threads::VARCHAR}) AS sizes
    FROM onnx_benchmarks
    SEMI JOIN (FROM materializations WHERE is_current) USING (materialization_id)
    WHERE latency_p50_ms IS NOT NULL
),
varied AS (
    SELECT materialization_id, list(axis ORDER BY axis = 'threads', n_sizes DESC, axis) AS varied_axes
    FROM (
        SELECT materialization_id, key AS axis, count(DISTINCT value) AS n_sizes
        FROM (SELECT materialization_id, unnest(map_entries(sizes), recursive := true) FROM points)
        GROUP BY ALL
    )
    WHERE n_sizes > 1
    GROUP BY ALL
),
timed AS (
    SELECT
        device, config, varied_axes[1] AS axis, try_cast(sizes[varied_axes[1]] AS BIGINT) AS size,
        concat_ws(', ', nullif(array_to_string([concat(a, ' = ', sizes[a]) FOR a IN varied_axes[2:]], ', '), ''),
            CASE WHEN inputs_file IS NULL THEN 'made-up inputs' ELSE 'real inputs' END) AS variant,
        latency_p50_ms AS ms, latency_min_ms AS low_ms, latency_p90_ms AS high_ms,
        origin, regexp_replace(caveat, ':[^;]*', '', 'g') AS caveat, materialization_id AS source, out_of_date
    FROM points
    JOIN varied USING (materialization_id)
    UNION ALL
    SELECT
        e.device, e.config, 'event size', size,
        concat(e.variant, ' on ' || nullif(e.runs_on, e.device), CASE WHEN NOT passed THEN ' (fails parity)' END),
        runtime_ms, runtime_min_ms, runtime_max_ms, e.origin, e.caveat, coalesce(e.source_id, e.materialization_id), e.out_of_date
    FROM onnx_latest AS e
    JOIN onnx_parity AS p
        ON (p.device, p.config, p.variant) = (e.device, e.config, e.variant) AND p.runs_on IS NOT DISTINCT FROM e.runs_on
    WHERE status = 'ok'
)
SELECT
    config AS model, device, variant, axis, size, printf('%.6g', ms)::DOUBLE AS ms, printf('%.6g', low_ms)::DOUBLE AS low_ms, printf('%.6g', high_ms)::DOUBLE AS high_ms,
    origin, caveat, source, out_of_date
FROM timed
WHERE size IS NOT NULL AND ($model IS NULL OR $model IN (config, split_part(config, ':', 1))) AND ($device IS NULL OR device = $device)
ORDER BY model, device, variant, size
