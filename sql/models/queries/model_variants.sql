-- Each variant against its float32 file: how much faster it is, and how well its outputs agree.
--
-- model: Only this model and its parts.
SELECT
    config AS model, reference, device, map_values(inputs)[1] AS first_input, threads,
    printf('%.2f (%.2f to %.2f)', speedup, speedup_low, speedup_high) AS speedup,
    round(snr_db, 1) AS snr_db, round(cosine, 5) AS cosine, passed, first_diverging_layer,
    origin, regexp_replace(caveat, ':[^;]*', '', 'g') AS caveat, materialization_id AS source, out_of_date,
    round(top1_agreement, 3) AS top1_agreement, coalesce(failure, reason) AS reason
FROM onnx_comparisons
WHERE materialization_id IN (SELECT materialization_id FROM materializations WHERE is_current)
    AND ($model IS NULL OR $model IN (config, reference, split_part(config, ':', 1))
        OR reference IN (SELECT name FROM model_files WHERE version_of = $model))
ORDER BY model, device, reference_ms, threads
