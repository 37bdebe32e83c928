-- One row per GEMM result in main's history: of a main branch, and not of an earlier commit that was measured again.
--
-- place: Its place in that history: measured_at, or earlier if it fills a gap. [UTC]
WITH main AS (
    -- DuckDB would hold the whole history if the rows were chosen with IN.
    SELECT list(branch) AS branches FROM main_branches
)
SELECT r.*, coalesce(late.placed_at, r.measured_at) AS place
FROM (FROM gemm_runs WHERE labels['branch'] IS NULL OR list_contains((FROM main), labels['branch'])) AS r
-- The empty row matches nothing. DuckDB 2.0.1 drops a query's LIMIT if it can prove that this side has no row.
LEFT JOIN (FROM run_places WHERE role <> 'in order' UNION ALL BY NAME SELECT NULL AS role) AS late
    ON (late.source, late.device, late.run_id) = (r.source_id, r.device, r.run_id) AND r.measured_at BETWEEN first_at AND last_at
WHERE role IS NULL OR role = 'fills a gap'
