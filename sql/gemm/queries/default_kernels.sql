-- The one kernel to ship for each device and config, if only one can be. Its figures are those of the shapes that it ran.
--
-- device: Only this device.
SELECT
    device, config,
    round(100 * mean_efficiency, 1) AS mean_percent,
    round(100 * p10_efficiency, 1) AS p10_percent,
    n_shapes, origin, kernel_name, materialization_id AS source,
    CASE WHEN coverage < 1 THEN format('it has no result for {:,} other shapes', round(n_shapes / coverage)::BIGINT - n_shapes) END AS caveat
FROM gemm_kernel_ranking
JOIN (FROM materializations WHERE asset = 'gemm_runs' AND is_current) USING (device, config)
WHERE rank = 1 AND ($device IS NULL OR device = $device)
ORDER BY device, config
