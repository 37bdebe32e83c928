-- One row per suite, device and config: its latest run of main's tip.
SELECT r.*
FROM suite_runs AS r
JOIN materializations AS m USING (materialization_id)
WHERE is_tip
QUALIFY row_number() OVER (PARTITION BY r.device, r.config ORDER BY m.materialized_at DESC) = 1
