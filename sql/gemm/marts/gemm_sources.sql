-- One row per source, device, config, dtype, architecture and branch of gemm_runs. The checks read it in place of every result.
--
-- refresh: gemm_runs by source_id
-- n_valid: Its valid results.
-- n_caveats: Its results with a caveat.
-- caveat: One of their caveats.
-- invalid_reason: Why one of its results is invalid.
-- top_tflops: Its highest refined_tflops. [TFLOPS]
-- measured_at: The time of its latest result. [UTC]
-- branch: Its `branch` label.
SELECT
    source_id, device, config, dtype, arch,
    count(*) FILTER (WHERE is_valid) AS n_valid,
    count(caveat) AS n_caveats,
    min(caveat) AS caveat,
    min(invalid_reason) AS invalid_reason,
    max(refined_tflops) AS top_tflops,
    max(measured_at) AS measured_at,
    string_agg(DISTINCT origin, ', ' ORDER BY origin) AS origin,
    labels['branch'] AS branch
FROM gemm_runs
GROUP BY source_id, device, config, dtype, arch, branch
