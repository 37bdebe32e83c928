-- The runs, newest first, with their labels: what `hwassets compare` can be given.
--
-- device: Only this device.
SELECT
    run_id, domain, device, max(measured_at) AS measured_at, count(value) AS n_values, count(failure) AS n_failed,
    min(origin) AS origin, first(labels) AS labels
FROM measurements
WHERE is_watched AND ($device IS NULL OR device = $device)
GROUP BY run_id, domain, device
ORDER BY measured_at DESC, run_id
