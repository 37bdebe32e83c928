-- One model on every target: measured in ONNX Runtime, estimated on PIM, and its fit on Kneron's NPUs.
--
-- model: Only this model, with its parts, versions and variants.
SELECT
    model, target, printf('%.6g', latency_ms)::DOUBLE AS latency_ms, verdict, setting, round(snr_db, 1) AS proxy_snr_db,
    origin, reason, materialization_id AS source, shapes, threads, regexp_replace(caveat, ':[^;]*', '', 'g') AS caveat,
    batch, printf('%.6g', latency_ms / greatest(batch, 1))::DOUBLE AS ms_per_sample
FROM model_targets
WHERE $model IS NULL OR $model IN (model, version_of, split_part(model, ':', 1), split_part(version_of, ':', 1))
ORDER BY model, kind DESC, target, threads, latency_ms
