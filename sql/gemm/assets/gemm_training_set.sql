-- One row per kernel and shape of one device and config, as Composable Kernel's train.py takes them.
-- train.py drops a row whose target is 0, so a figure that was printed as 0.00 is replaced by the recovered one.
-- So is one that contradicts the time, which leaves time_rel_error NULL.
SELECT
    op_type, dtype, layout, arch, kernel_name, m, n, k, split_k,
    CASE WHEN measured_tflops > 0 AND time_rel_error IS NOT NULL THEN measured_tflops ELSE refined_tflops END AS measured_tflops,
    time_ms AS latency_ms,
    bandwidth_gb_s, is_valid,
    tile_m, tile_n, tile_k, warp_m, warp_n, warp_k, warp_tile_m, warp_tile_n, warp_tile_k,
    pipeline, scheduler, epilogue, pad_m, pad_n, pad_k, persistent, run_id,
    vec_a, vec_b, vec_c,
    origin, source_id, source_line, coalesce(batch_count, 1) AS batch_count
FROM gemm_latest
WHERE device = $device AND config = $config AND is_valid AND withdrawn IS NULL
ORDER BY m, n, k, batch_count, kernel_name, split_k, variant
