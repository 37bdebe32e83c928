-- The highest throughput that each device reaches in each config, and with what.
--
-- device: Only this device.
SELECT
    device, config, concat(m, 'x', n, 'x', k, ' batch=' || batch_count) AS shape,
    printf('%.6g', refined_tflops)::DOUBLE AS tflops,
    round(100 * peak_fraction, 1) AS percent_of_peak,
    origin, kernel_name, caveat, concat(source_id, ':', source_line) AS source
FROM gemm_best
WHERE $device IS NULL OR device = $device
QUALIFY row_number() OVER (PARTITION BY device, config ORDER BY refined_tflops DESC NULLS LAST, m, n, k) = 1
ORDER BY device, config
