-- One row per device, config and shape: the fastest valid kernel, judged by each kernel's latest result.
--
-- peak_tflops: The device's peak for this dtype and work; NULL where it is not known. [TFLOPS]
-- peak_fraction: refined_tflops over peak_tflops. [fraction]
-- flops_per_byte: Arithmetic intensity: from the shape and types, else from the printed rates. [FLOP/byte]
-- n_kernels: The kernels with a valid latest result for this shape.
WITH best AS (
    SELECT *, count(*) OVER shape AS n_kernels
    FROM gemm_latest
    WHERE is_valid AND withdrawn IS NULL
    WINDOW shape AS (PARTITION BY device, config, m, n, k, batch_count)
    QUALIFY row_number() OVER (
        shape ORDER BY refined_tflops DESC NULLS LAST, time_ms NULLS LAST, kernel_name, split_k, variant
    ) = 1
),
with_peak AS (
    SELECT
        b.*,
        p.peak_tflops * CASE
            -- A peak is that of dense products, each made in one instruction and summed in the usual type.
            WHEN regexp_matches(b.config, '_acc_|_fastf32') THEN NULL
            WHEN NOT contains(b.config, '_sparse') THEN 1
            -- Structured sparsity doubles gfx950's peak. Its effect elsewhere is not established.
            WHEN b.arch = 'gfx950' THEN 2
        END AS peak_tflops
    FROM best AS b
    LEFT JOIN gemm_peaks AS p ON p.device = b.device AND p.dtype = b.dtype AND coalesce(p.arch = b.arch, true)
)
SELECT
    device, config, m, n, k,
    kernel_name, split_k, variant,
    measured_tflops, refined_tflops, time_ms, latency_ms, bandwidth_gb_s,
    peak_tflops,
    refined_tflops / peak_tflops AS peak_fraction,
    coalesce(2e0 * m * n * k * coalesce(batch_count, 1) / nullif(bytes_moved, 0), 1e3 * refined_tflops / nullif(bandwidth_gb_s, 0))
        AS flops_per_byte,
    n_kernels,
    op_type, dtype, layout, arch, pipeline, epilogue, scheduler, persistent, caveat,
    origin, run_id, measured_at, source_id, source_line, batch_count
FROM with_peak
