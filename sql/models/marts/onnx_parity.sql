-- One row per device, config and variant: whether its latest validation matched PyTorch in float32.
--
-- passed: True if every event that ran agrees with the baseline, and none failed. NULL if one was not compared.
-- reason: Why passed is not true.
-- is_fastest: Whether it is the config's fastest among those that passed on the most events.
-- tied_with: For the fastest: the others of those whose times overlap its own, or are within 3%. NULL if it is clearly first.
-- is_baseline: Whether the others are compared with it, so that its own error is 0 by definition.
-- mae: The mean over events of their mean absolute error.
-- worst_mae: The highest mean absolute error of any event, which a stated tolerance applies to.
-- snr_db: The lowest SNR of any event and output. [dB]
-- top1_agreement: The lowest of any event and output with scores over classes. [fraction]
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
        max(cpu_node_share) AS cpu_node_share, min(out_of_date) AS out_of_date,
        min(snr_db) AS snr_db, min(top1_agreement) AS top1_agreement, max(caveat) AS caveat,
        arg_min(breach, event) AS breach,
        avg(coalesce(runtime_min_ms, runtime_ms)) AS low_ms, avg(coalesce(runtime_max_ms, runtime_ms)) AS high_ms
    FROM onnx_latest
    GROUP BY device, config, variant, runs_on
),
judged AS (
    SELECT
        *,
        CASE
            WHEN n_failed > 0 THEN printf('%d events failed: %s', n_failed, failure)
            WHEN n_nonfinite > 0 THEN printf('%d output values are not finite', n_nonfinite)
            WHEN breach IS NOT NULL THEN breach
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
    * EXCLUDE (device, config, variant, passed, fault, failure, absence, uncompared, breach, low_ms, high_ms),
    CASE WHEN is_fastest THEN (
        SELECT string_agg(variant, ', ' ORDER BY variant)
        FROM judged AS rival
        WHERE (rival.device, rival.config, rival.n_ok) = (own.device, own.config, own.n_ok) AND rival.runs_on IS NOT DISTINCT FROM own.runs_on
            AND rival.passed AND rival.variant <> own.variant
            AND (rival.low_ms <= own.high_ms OR rival.mean_runtime_ms <= 1.03 * own.mean_runtime_ms)
    ) END AS tied_with
FROM judged AS own
