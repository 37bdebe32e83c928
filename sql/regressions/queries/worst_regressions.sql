-- The series that got worse, the worst first. Those of runs that pass as a whole may be chance.
--
-- device: Only this device.
-- device_values: SELECT device FROM devices
SELECT
    device, config, subject, evidence, fails AS run_fails, r.origin,
    concat(r.source, ':' || source_line) AS source, baseline_source, r.worse_by, r.unit
FROM regressions AS r
JOIN regression_runs USING (domain, device, run_id)
WHERE $device IS NULL OR device = $device
ORDER BY fails DESC, worse_by DESC NULLS FIRST, device, config, subject
