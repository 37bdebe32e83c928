-- One row per shape of one device and config, with the roofs that its plot needs.
SELECT b.flops_per_byte, b.refined_tflops AS tflops, b.m, b.origin, b.peak_tflops, p.memory_bandwidth_gb_s
FROM gemm_best AS b
LEFT JOIN gemm_peaks AS p ON p.device = b.device AND p.dtype = b.dtype AND b.peak_tflops IS NOT NULL
WHERE b.device = $device AND b.config = $config AND b.flops_per_byte > 0 AND b.refined_tflops > 0
