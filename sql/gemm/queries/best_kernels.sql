-- The fastest kernel for each device, config and shape.
--
-- device: Only this device.
-- config: Only this config.
-- shape: Only this shape, as MxNxK.
SELECT
    device, config, m, n, k,
    printf('%.6g', refined_tflops)::DOUBLE AS tflops,
    round(100 * peak_fraction, 1) AS percent_of_peak,
    origin, kernel_name, caveat, concat(source_id, ':', source_line) AS source, batch_count,
    concat(m, 'x', n, 'x', k, ' batch=' || batch_count) AS shape, nullif(split_k, 1) AS split_k, variant
FROM gemm_best
WHERE ($device IS NULL OR device = $device) AND ($config IS NULL OR config = $config)
    AND ($shape IS NULL OR $shape IN (shape, concat(m, 'x', n, 'x', k)))
ORDER BY device, config, m, n, k, batch_count
