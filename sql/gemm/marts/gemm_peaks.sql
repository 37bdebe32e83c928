-- One row per device and dtype whose peak dense matrix rate is known. An architecture is not a product, so a peak
-- needs the device's own hardware profile or a figure in hwassets.toml.
--
-- dtype: The type in which the elements are multiplied.
-- peak_tflops: From hwassets.toml, else compute units x clock x FLOPs per clock. [TFLOPS]
-- peak_from: settings or profile.
-- memory_bandwidth_gb_s: From hwassets.toml, else the product's published figure if the GPU is whole. [GB/s]
WITH per_clock (arch, dtype, flops_per_cu) AS (
    -- From the ROCm documentation's architecture pages; gfx950's are derived from its published peaks.
    VALUES
        ('gfx90a', 'fp16', 1024), ('gfx90a', 'bf16', 1024), ('gfx90a', 'fp32', 256),
        ('gfx942', 'fp16', 2048), ('gfx942', 'bf16', 2048), ('gfx942', 'fp32', 256),
        ('gfx942', 'fp8', 4096), ('gfx942', 'bf8', 4096),
        ('gfx950', 'fp16', 4096), ('gfx950', 'bf16', 4096), ('gfx950', 'fp32', 256),
        ('gfx950', 'fp8', 8192), ('gfx950', 'bf8', 8192)
),
products (product, num_cus, bandwidth_gb_s) AS (
    VALUES ('MI250', 104, 1600), ('MI300X', 304, 5300), ('MI325X', 304, 6000), ('MI350X', 256, 8000), ('MI355X', 256, 8000)
),
stated AS (
    SELECT device, unnest(map_keys(peak_tflops)) AS dtype, unnest(map_values(peak_tflops)) AS peak_tflops
    FROM devices
),
computed AS (
    SELECT d.device, c.dtype, d.hw_num_cus::DOUBLE * d.hw_max_clock_mhz * c.flops_per_cu / 1e6 AS peak_tflops
    FROM devices AS d
    JOIN per_clock AS c ON c.arch = d.hw_gfx_name AND c.arch = d.arch
    WHERE d.hw_num_cus > 0 AND d.hw_max_clock_mhz > 0
)
SELECT
    device,
    d.arch,
    dtype,
    coalesce(stated.peak_tflops, computed.peak_tflops) AS peak_tflops,
    CASE WHEN stated.peak_tflops IS NULL THEN 'profile' ELSE 'settings' END AS peak_from,
    coalesce(d.memory_bandwidth_gb_s, p.bandwidth_gb_s) AS memory_bandwidth_gb_s,
    d.origin,
    d.source_id
FROM stated
FULL JOIN computed USING (device, dtype)
JOIN devices AS d USING (device)
LEFT JOIN products AS p
    ON p.num_cus = d.hw_num_cus AND p.product = regexp_extract(d.hw_marketing_name, 'MI\d+[A-Z]?')
