-- Each PIM artifact's verdict, and its estimated speed and energy on each architecture. The period is the steady one.
--
-- device: Only this device.
SELECT
    e.device, e.config, e.verdict, a.numerics_passed,
    printf('%.6g', e.latency_ns / 1000)::DOUBLE AS latency_us,
    printf('%.6g', e.steady_period_ns / 1000)::DOUBLE AS period_us,
    printf('%.6g', e.energy_pj / 1e6)::DOUBLE AS energy_uj,
    e.origin, e.compiler, e.materialization_id AS source, e.out_of_date,
    printf('%.6g', e.period_ns / 1000)::DOUBLE AS period_bound_us, e.caveat
FROM pim_estimates AS e
LEFT JOIN pim_latest AS a USING (artifact_id)
WHERE $device IS NULL OR e.device = $device
ORDER BY e.config, e.device
