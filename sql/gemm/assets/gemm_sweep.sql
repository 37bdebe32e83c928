-- The latest result of each kernel and shape of one device and config, as the picker and the shortlist take them.
-- A result that does not count has no rate. A kernel that a tuner skipped for being slow has not failed.
SELECT
    m, n, k, coalesce(batch_count, 1) AS batch,
    CASE WHEN is_valid AND withdrawn IS NULL THEN refined_tflops END AS tflops,
    NOT is_valid AND invalid_reason NOT ILIKE '%skip%' AS has_failed,
    origin, dtype, layout,
    kernel_name, greatest(split_k, 1) AS split_k,
    CASE WHEN starts_with(variant, 'ld=') THEN nullif(regexp_replace(variant, '^\S+ ?', ''), '') ELSE variant END AS variant,
    tile_m, tile_n, tile_k
FROM gemm_latest
WHERE device = $device AND config = $config AND kernel_name IS NOT NULL AND least(m, n, k, batch_count) > 0
