-- The best format and backend for each matrix and device, by time and by energy, and any that tie with it.
--
-- device: Only this device.
-- matrix: Only this matrix.
SELECT
    device, matrix, criterion, format, backend, threads,
    printf('%.6g', time_per_spmv_ms)::DOUBLE AS ms,
    printf('%.6g', energy_per_spmv_mj)::DOUBLE AS mj,
    domain, origin, coalesce(source_id || coalesce(':' || source_line, ''), materialization_id) AS source, caveat,
    out_of_date, dtype, tied_with
FROM spmv_best
WHERE ($device IS NULL OR device = $device) AND ($matrix IS NULL OR matrix = $matrix)
ORDER BY device, matrix, dtype, criterion DESC
