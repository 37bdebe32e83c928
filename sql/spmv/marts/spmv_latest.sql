-- One row per device, config and meter domain: its latest SpMV record on a main branch.
SELECT *
FROM spmv_records
WHERE coalesce(labels['branch'] IN (FROM main_branches), true)
QUALIFY row_number() OVER (
    PARTITION BY device, config, meter, domain ORDER BY measured_at DESC, source_line DESC, source_id
) = 1
-- A record with no energy gives way to a later one that has it.
AND (energy_j IS NOT NULL OR measured_at = max(measured_at) OVER (PARTITION BY device, config))
