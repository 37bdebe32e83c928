-- One row per device and metric of the rows of pairs.sql: how many differ by more than their noise.
SELECT
    if(device_a = device_b, device_a, concat(device_a, ' and ', device_b)) AS device, domain, metric,
    count(*) AS n_pairs,
    round(exp(avg(CASE WHEN b_better_by > 0 AND isfinite(b_better_by) THEN ln(b_better_by) END)), 3) AS geometric_mean,
    count(*) FILTER (WHERE is_beyond_noise AND b_better_by > 1) AS b_better,
    count(*) FILTER (WHERE is_beyond_noise AND b_better_by < 1) AS b_worse,
    count(*) FILTER (WHERE NOT is_beyond_noise) AS within_noise,
    count(*) - count(is_beyond_noise) AS noise_unknown
FROM pairs
WHERE b_better_by IS NOT NULL
GROUP BY ALL
ORDER BY ALL
