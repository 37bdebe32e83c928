-- One row per suite, device and config: its latest run of the newest commit of main that it has run.
SELECT r.*
FROM suite_runs AS r
JOIN materializations AS m USING (materialization_id)
LEFT JOIN commits AS c ON c.hash = r."commit"
WHERE c.is_on_main IS NOT false
QUALIFY row_number() OVER (PARTITION BY r.device, r.config ORDER BY c.position DESC NULLS LAST, m.materialized_at DESC) = 1
