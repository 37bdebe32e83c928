-- Each run's energy, clocks and throttling, from its telemetry.
--
-- device: Only this device.
SELECT
    device, run_id, sensor, printf('%.6g', seconds)::DOUBLE AS seconds, printf('%.6g', energy_j)::DOUBLE AS energy_j,
    printf('%.6g', energy_above_idle_j)::DOUBLE AS energy_above_idle_j, printf('%.6g', energy_uncertainty_j)::DOUBLE AS energy_uncertainty_j,
    round(clock_mhz) AS clock_mhz, round(100 * throttled_share, 1) AS throttled_percent, throttled_by,
    energy_reason AS remark, origin, concat(source_id, ':', source_line) AS source
FROM telemetry
WHERE $device IS NULL OR device = $device
ORDER BY measured_at DESC, device, source_line
