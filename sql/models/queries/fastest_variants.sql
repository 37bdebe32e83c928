-- The fastest way to run each config on each device, among those that match PyTorch, and any that tie with it.
--
-- device: Only this device.
SELECT
    device, config, variant,
    printf('%.6g', mean_runtime_ms)::DOUBLE AS mean_ms,
    printf('%.1e', mae) AS mae,
    printf('%.6g', valid_loss)::DOUBLE AS valid_loss,
    origin, coalesce(source_id, materialization_id) AS source, cpu_node_share, out_of_date, tied_with, caveat
FROM onnx_parity
WHERE is_fastest AND ($device IS NULL OR device = $device)
ORDER BY device, config
