-- The five fastest kernels for each device, config and shape.
--
-- device: Only this device.
-- config: Only this config.
-- shape: Only this shape, as MxNxK.
SELECT
    device, config, concat(m, 'x', n, 'x', k, ' batch=' || batch_count) AS shape,
    concat(kernel_name, ' split_k=' || nullif(split_k, 1), ' ' || variant) AS kernel_name,
    printf('%.6g', refined_tflops)::DOUBLE AS tflops,
    round(100 * refined_tflops / max(refined_tflops) OVER product, 1) AS percent_of_best,
    coalesce(library, 'cktile') AS library, origin, caveat, concat(source_id, ':', source_line) AS source
FROM gemm_latest AS g
WHERE is_valid AND withdrawn IS NULL AND refined_tflops > 0
    AND ($device IS NULL OR device = $device) AND ($config IS NULL OR config = $config)
    AND ($shape IS NULL OR $shape IN (shape, concat(m, 'x', n, 'x', k)))
WINDOW product AS (PARTITION BY device, config, m, n, k, batch_count)
QUALIFY row_number() OVER (product ORDER BY refined_tflops DESC, time_ms, g.kernel_name, split_k, variant) <= 5
ORDER BY device, config, m, n, k, batch_count, refined_tflops DESC, time_ms, kernel_name
