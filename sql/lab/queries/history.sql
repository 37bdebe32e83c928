-- The latest 200 watched values, newest first; name a subject to follow one series.
--
-- subject: Only subjects that contain this text.
-- subject_values: SELECT subject FROM series_verdicts
-- device: Only this device.
-- device_values: SELECT device FROM series_verdicts
SELECT
    measured_at, device, config, subject, metric, value, unit, failure, origin,
    concat(source_id, ':' || source_line, materialization_id) AS source
FROM measurements
WHERE is_watched AND ($subject IS NULL OR contains(subject, $subject::VARCHAR)) AND ($device IS NULL OR device = $device)
ORDER BY measured_at DESC, device, config, subject
LIMIT 200
