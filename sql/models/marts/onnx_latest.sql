-- One row per variant and event of the latest validation of each device and config in main's history.
SELECT v.*
FROM onnx_validation AS v
LEFT JOIN run_places AS p
    ON (p.source, p.device, p.run_id) = (coalesce(source_id, materialization_id), v.device, v.run_id)
    AND measured_at BETWEEN p.first_at AND p.last_at AND role <> 'in order'
WHERE coalesce(v.labels['branch'] IN (FROM main_branches), true) AND (role IS NULL OR role = 'fills a gap')
QUALIFY dense_rank() OVER (
    PARTITION BY v.device, config, runs_on ORDER BY coalesce(placed_at, measured_at) DESC, coalesce(materialization_id, source_id)
) = 1
