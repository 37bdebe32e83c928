-- One row per model, device, shape, number of threads, operator type and provider of the latest profile.
--
-- n_nodes: Its nodes that ran.
-- time_ms: Their time in one call. [ms]
SELECT
    device, config, inputs, threads, op_type, provider,
    count(*) AS n_nodes, sum(time_ms) AS time_ms, sum(share) AS share, run_ms,
    inputs_file, caveat, origin, materialization_id, out_of_date
FROM onnx_profile
WHERE materialization_id IN (SELECT materialization_id FROM materializations WHERE is_current)
GROUP BY ALL
