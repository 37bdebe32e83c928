-- The kernels or operators that take the most time in each device's latest profiles.
--
-- device: Only this device.
-- run: This run's profiles, in place of the latest.
-- run_values: SELECT run_id FROM imported_profiles
WITH chosen AS (
    FROM imported_profiles
    WHERE ($device IS NULL OR device = $device) AND ($run IS NULL OR run_id = $run) AND kind IN ('kernel', 'operator')
    QUALIFY run_id = arg_max(run_id, (measured_at, run_id)) OVER (PARTITION BY device)
)
SELECT
    device, tool, kind, name, operator, calls, printf('%.6g', time_ms)::DOUBLE AS time_ms,
    round(100 * time_ms / sum(time_ms) OVER own, 1) AS share_percent, origin, concat(source_id, ':' || source_line) AS source
FROM chosen
WINDOW own AS (PARTITION BY source_id, kind)
QUALIFY row_number() OVER (own ORDER BY chosen.time_ms DESC, name) <= 10
ORDER BY device, source_id, kind, chosen.time_ms DESC
