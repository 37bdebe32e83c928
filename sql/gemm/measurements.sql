-- Each GEMM result's time, which is watched, and its two rates. The scope of a kernel is its shape.
WITH gemm AS NOT MATERIALIZED (
    SELECT
        * REPLACE (CASE WHEN rocm_version IS NULL THEN labels ELSE map_concat(MAP {'rocm': rocm_version}, labels) END AS labels),
        concat(m, 'x', n, 'x', k, ' batch=' || batch_count) AS scope,
        -- A table of winners says nothing of the kernels that lost, so its series is the shape's best. Of the variant, it
        -- keeps what the tool was asked for, and not what the tool chose.
        CASE WHEN is_winner THEN array_to_string(['winner', scope] || regexp_extract_all(
                 coalesce(variant, ''), '\b(?:ld|beta|rotating_buffer|flush|bias_type)=\S+'), ' ')
             ELSE concat(kernel_name, ' ', scope, ' split_k=' || nullif(split_k, 1), ' ' || variant) END AS subject,
        -- Such a name is a place in hipblaslt-bench's list, which another kernel may have in the next run.
        (library = 'hipblaslt' AND starts_with(kernel_name, 'choice_') AND is_winner IS NOT true) IS NOT true AS is_series,
        invalid_reason AS failure,
        time_rel_error AS rounding
    FROM gemm_runs
    WHERE m IS NOT NULL
)
-- There are millions of rows, so each metric has a plain branch, which lets a filter reach the scan.
SELECT 'time_ms' AS metric, time_ms AS value, 'ms' AS unit, 'lower' AS better, is_series AS is_watched, * FROM gemm
UNION ALL
SELECT 'refined_tflops', refined_tflops, 'TFLOPS', 'higher', false, * FROM gemm
UNION ALL
SELECT 'bandwidth_gb_s', CASE WHEN is_valid THEN bandwidth_gb_s END, 'GB/s', 'higher', false, * FROM gemm
