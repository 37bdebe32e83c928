-- One row per device, config and kernel: how close it comes to each shape's best kernel, by latest results.
-- Efficiency is its TFLOPS over the best for the shape. A kernel is not ranked on a few lucky shapes: rank counts
-- each shape that it lacks as 0.
--
-- rank: 1 for the highest overall_efficiency, then the highest p10_efficiency.
-- mean_efficiency: The mean over the shapes where it has a valid result. [fraction]
-- p10_efficiency: The 10th percentile over those shapes, interpolated. [fraction]
-- min_efficiency: Its worst shape among those. [fraction]
-- overall_efficiency: The mean over all the config's shapes, with 0 where it has no valid result. [fraction]
-- n_shapes: The shapes where it has a valid result.
-- coverage: n_shapes over all the shapes that have one from any kernel. [fraction]
-- n_wins: The shapes where no kernel is faster.
-- origin: The origins of all the results that it was compared with.
WITH scored AS (
    SELECT
        device, config, m, n, k, batch_count, kernel_name, split_k, variant, origin,
        refined_tflops / max(refined_tflops) OVER (PARTITION BY device, config, m, n, k, batch_count) AS efficiency
    FROM gemm_latest
    WHERE is_valid AND withdrawn IS NULL AND refined_tflops > 0
),
configs AS (
    SELECT device, config, count(DISTINCT (m, n, k, batch_count)) AS all_shapes, string_agg(DISTINCT origin, ', ' ORDER BY origin) AS origin
    FROM scored
    GROUP BY device, config
),
kernels AS (
    SELECT
        device, config, kernel_name, split_k, variant,
        avg(efficiency) AS mean_efficiency,
        quantile_cont(efficiency, 0.1) AS p10_efficiency,
        min(efficiency) AS min_efficiency,
        count(*) AS n_shapes,
        count(*) FILTER (WHERE efficiency = 1) AS n_wins
    FROM scored
    GROUP BY device, config, kernel_name, split_k, variant
)
SELECT
    device, config,
    row_number() OVER (
        PARTITION BY device, config
        ORDER BY round(mean_efficiency * n_shapes, 9) DESC, p10_efficiency DESC, kernel_name, split_k, variant
    ) AS rank,
    kernel_name, split_k, variant,
    mean_efficiency, p10_efficiency, min_efficiency,
    mean_efficiency * n_shapes / all_shapes AS overall_efficiency,
    n_shapes,
    n_shapes / all_shapes AS coverage,
    n_wins,
    origin
FROM kernels
JOIN configs USING (device, config)
