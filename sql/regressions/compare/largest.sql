-- The ten of the rows of pairs.sql that differ most, those beyond noise first.
SELECT
    device_b AS device, config, subject, unit, a, b,
    round(b_better_by, 3) AS b_better_by,
    CASE WHEN is_beyond_noise THEN 'yes' WHEN NOT is_beyond_noise THEN 'no' ELSE 'unknown' END AS beyond_noise
FROM pairs
WHERE pairs.b_better_by IS NOT NULL
ORDER BY is_beyond_noise IS true DESC, greatest(pairs.b_better_by, 1 / pairs.b_better_by) DESC, config, subject, device
LIMIT 10
