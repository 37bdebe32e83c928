-- Each shape's best throughput and arithmetic intensity, with the device's roofs and the result's noise over the runs.
--
-- device: Only this device.
-- config: Only this config.
SELECT
    b.device, b.config, concat(m, 'x', n, 'x', k, ' batch=' || batch_count) AS shape, m, flops_per_byte,
    refined_tflops AS tflops, v.spread, b.peak_tflops, p.memory_bandwidth_gb_s,
    b.origin, concat(b.source_id, ':', b.source_line) AS source
FROM gemm_best AS b
LEFT JOIN gemm_peaks AS p ON p.device = b.device AND p.dtype = b.dtype AND b.peak_tflops IS NOT NULL
LEFT JOIN (
    SELECT device, config, source, scope, subject, spread FROM series_verdicts WHERE worse_by IS NOT NULL AND isfinite(spread)
) AS v ON (v.device, v.config, v.source, v.scope) = (b.device, b.config, b.source_id, concat(m, 'x', n, 'x', k, ' batch=' || batch_count))
    -- The subjects are those of measurements.sql.
    AND v.subject IN (
        concat(kernel_name, ' ', v.scope, ' split_k=' || nullif(split_k, 1), ' ' || variant),
        array_to_string(['winner', v.scope] || regexp_extract_all(coalesce(variant, ''), '\b(?:ld|beta|rotating_buffer|flush|bias_type)=\S+'), ' ')
    )
WHERE ($device IS NULL OR b.device = $device) AND ($config IS NULL OR b.config = $config)
    AND flops_per_byte > 0 AND refined_tflops > 0
ORDER BY b.device, b.config, flops_per_byte, shape
