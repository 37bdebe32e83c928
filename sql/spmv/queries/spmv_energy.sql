-- The energy of one product for each matrix, format and meter domain. The spread is that of the repeats, as a share.
--
-- device: Only this device.
SELECT
    device, config, matrix, stored, energy_per_spmv_mj, energy_spread, format, backend, dtype, threads, domain,
    origin, caveat, coalesce(source_id || coalesce(':' || source_line, ''), materialization_id) AS source, out_of_date
FROM spmv_latest
WHERE energy_per_spmv_mj > 0 AND stored > 0 AND ($device IS NULL OR device = $device)
ORDER BY device, stored, config, domain
