-- The speeds that Kneron's toolchain estimated, newest first. They leave out the CPU nodes.
SELECT config, platform, status, fps, latency_ms, n_cpu_nodes, toolchain_version, origin, source_id AS source
FROM toolchain_reports
ORDER BY measured_at DESC, config, platform
