-- One row per device, config and meter domain: its latest SpMV record in main's history.
WITH records AS (
    SELECT r.*, coalesce(placed_at, measured_at) AS place
    FROM spmv_records AS r
    LEFT JOIN run_places AS p
        ON (p.source, p.device, p.run_id) = (coalesce(source_id, materialization_id), r.device, r.run_id)
        AND measured_at BETWEEN p.first_at AND p.last_at AND role <> 'in order'
    WHERE coalesce(r.labels['branch'] IN (FROM main_branches), true) AND (role IS NULL OR role = 'fills a gap')
)
SELECT * EXCLUDE (place)
FROM records
QUALIFY row_number() OVER (PARTITION BY device, config, meter, domain ORDER BY place DESC, source_line DESC, source_id) = 1
    -- A record with no energy gives way to a later one that has it.
    AND (energy_j IS NOT NULL OR place = max(place) OVER (PARTITION BY device, config))
