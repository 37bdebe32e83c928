-- Whether the latest run is the first of its device, and two or more others have measured the same series.
-- That is how it looks when each CI job runs on a host with a new name.
WITH latest AS (
    SELECT domain, device, config, subject, metric, n_history
    FROM series_verdicts
    WHERE $device IS NULL OR device = $device
    QUALIFY measured_at = max(measured_at) OVER ()
)
SELECT count(DISTINCT other.device) >= 2
FROM latest
JOIN publishing.series_points AS other USING (domain, config, subject, metric)
WHERE latest.n_history = 0 AND other.device <> latest.device
