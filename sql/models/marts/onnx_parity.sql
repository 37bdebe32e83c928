-- One row per device, config and variant: whether its latest validation matched PyTorch in float32.
--
-- passed: True if every event that ran is within the tolerance, finite, and none failed. NULL if one was not compared.
-- reason: Why passed is not true.
-- is_fastest: Whether it is the config's fastest among those that passed on the most events.
-- is_baseline: Whether the others are compared with it, so that its own error is 0 by definition.
-- mae: The mean over events of their mean absolute error.
-- worst_mae: The highest mean absolute error of any event, which the tolerance applies to.
-- mean_runtime_ms: The mean over the events that ran. [ms]
-- sd_runtime_ms: The standard deviation over those events, which mostly reflects their sizes. [ms]
-- n_ok: Events that ran.
-- n_oom: Events that ran out of memory.
-- n_failed: Events that failed otherwise.
WITH variants AS (
    SELECT
        device, config, variant, runs_on,
        avg(mae) AS mae,
        max(mae) AS worst_mae,
        max(max_error) AS max_error,
        min(tolerance) AS tolerance,
        sum(n_nonfinite)::BIGINT AS n_nonfinite,
        avg(runtime_ms) AS mean_runtime_ms,
        stddev_samp(runtime_ms) AS sd_runtime_ms,
        max(peak_memory_mib) AS peak_memory_mib,
        count(*) FILTER (WHERE status = 'ok') AS n_ok,
        count(*) FILTER (WHERE status = 'ok' AND mae IS NULL) AS uncompared,
        count(*) FILTER (WHERE status = 'oom') AS n_oom,
        count(*) FILTER (WHERE status = 'failed') AS n_failed,
        min(reason) FILTER (WHERE status = 'failed') AS failure,
        min(reason) FILTER (WHERE status = 'unavailable') AS absence,
        min(train_loss) AS train_loss, min(valid_loss) AS valid_loss, min(hardware) AS hardware, min(origin) AS origin,
        min(measured_at) AS measured_at, min(source_id) AS source_id, min(materialization_id) AS materialization_id,
        max(cpu_node_share) AS cpu_node_share, min(out_of_date) AS out_of_date
    FROM onnx_latest
    GROUP BY device, config, variant, runs_on
),
judged AS (
    SELECT
        *,
        CASE
            WHEN n_failed > 0 THEN printf('%d events failed: %s', n_failed, failure)
            WHEN n_nonfinite > 0 THEN printf('%d output values are not finite', n_nonfinite)
            WHEN worst_mae > tolerance AND n_ok > 0 THEN printf('an event''s mean error is %.2g, over %.2g', worst_mae, tolerance)
        END AS fault,
        CASE WHEN fault IS NOT NULL THEN false WHEN n_ok > 0 AND uncompared = 0 THEN true END AS passed
    FROM variants
)
SELECT
    device, config, variant, passed,
    CASE WHEN passed IS NOT true THEN coalesce(fault, absence, 'not every event was compared with the baseline') END AS reason,
    coalesce(passed, false) AND row_number() OVER (
        PARTITION BY device, config, runs_on ORDER BY passed DESC NULLS LAST, n_ok DESC, mean_runtime_ms, variant
    ) = 1 AS is_fastest,
    variant IN ('PT_MATH_FP32', 'PT_ATTN_MATH_FP32') AS is_baseline,
    * EXCLUDE (device, config, variant, passed, fault, failure, absence, uncompared)
FROM judged
