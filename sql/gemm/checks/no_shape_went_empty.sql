-- No log of a device's last week announces a shape and has no record for it, where three earlier ones had results.
--
-- asset: gemm_latest
-- severity: error
-- each: {shape} has no result on {device} in {path}, line {line}
-- advice: Look at that line of the log for the crash. Measure again, or `hwassets forget` the log.
-- judges: FROM gemm_runs
SELECT e.device, concat(e.m, 'x', e.n, 'x', e.k) AS shape, s.path, e.source_line AS line
FROM gemm_empty_shapes AS e
JOIN sources AS s USING (source_id)
JOIN gemm_runs AS r
    ON (r.device, r.m, r.n, r.k) = (e.device, e.m, e.n, e.k) AND coalesce(r.dtype = e.dtype, true)
    AND coalesce(r.layout = e.layout, true) AND coalesce(starts_with(r.op_type, e.op_type), true)
JOIN (SELECT device, max(measured_at) AS newest FROM gemm_sources GROUP BY device) AS d ON d.device = e.device
WHERE e.measured_at > newest - INTERVAL 7 DAYS
    AND coalesce(s.labels['branch'] IN (FROM main_branches), true) AND coalesce(r.labels['branch'] IN (FROM main_branches), true)
GROUP BY e.device, shape, s.path, e.source_line, e.measured_at, e.run_id
HAVING max(r.measured_at) < e.measured_at AND count(DISTINCT r.measured_at) FILTER (WHERE r.is_valid) >= 3
ORDER BY ALL
