-- The five operator types that take the most time in each model's latest profile.
--
-- model: Only this model and its parts.
-- device: Only this device.
SELECT
    config AS model, device, map_values(inputs)[1] AS first_input, threads, op_type, provider, n_nodes,
    printf('%.6g', time_ms)::DOUBLE AS time_ms, round(100 * share, 1) AS percent,
    origin, regexp_replace(caveat, ':[^;]*', '', 'g') AS caveat, materialization_id AS source, out_of_date
FROM onnx_operator_times
WHERE ($model IS NULL OR $model IN (config, split_part(config, ':', 1))) AND ($device IS NULL OR device = $device)
QUALIFY row_number() OVER (PARTITION BY materialization_id, inputs, inputs_file, threads ORDER BY share DESC) <= 5
ORDER BY model, device, run_ms, threads, share DESC
