-- One row per variant and event of the latest validation of each device and config on a main branch.
SELECT *
FROM onnx_validation
WHERE coalesce(labels['branch'] IN (FROM main_branches), true)
QUALIFY dense_rank() OVER (
    PARTITION BY device, config, runs_on ORDER BY measured_at DESC, coalesce(materialization_id, source_id)
) = 1
