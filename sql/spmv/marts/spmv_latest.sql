-- One row per device, config and meter domain: its latest SpMV record.
SELECT *
FROM spmv_records
QUALIFY row_number() OVER (
    PARTITION BY device, config, meter, domain ORDER BY measured_at DESC, source_line DESC, source_id
) = 1
-- A record with no energy gives way to a later one that has it.
AND (energy_j IS NOT NULL OR measured_at = max(measured_at) OVER (PARTITION BY device, config))
