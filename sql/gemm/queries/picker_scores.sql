-- How close each picker and two baselines come to the best kernel on held-out shapes, in per cent.
--
-- device: Only this device.
SELECT
    device, config, method, n_shapes,
    round(100 * mean_efficiency, 2) AS mean, round(100 * p10_efficiency, 1) AS p10, round(100 * min_efficiency, 1) AS worst,
    round(100 * top3_efficiency, 2) AS top3, round(100 * top5_efficiency, 2) AS top5,
    origin, out_of_date
FROM gemm_picker_scores
WHERE $device IS NULL OR device = $device
ORDER BY device, config, method <> 'picker', method
