-- One row per domain, config and metric of the rows of pairs.sql, and one for each metric as a whole.
SELECT
    domain, metric, coalesce(config, '(all)') AS config,
    count(b_better_by) AS n_pairs,
    round(exp(avg(CASE WHEN b_better_by > 0 AND isfinite(b_better_by) THEN ln(b_better_by) END)), 3) AS geometric_mean,
    round(min(b_better_by), 3) AS lowest,
    round(max(b_better_by), 3) AS highest,
    count(*) - count(b_better_by) AS n_unpaired,
    string_agg(DISTINCT origin, ', ' ORDER BY origin) FILTER (WHERE b_better_by IS NOT NULL) AS origin
FROM pairs
GROUP BY GROUPING SETS ((domain, metric, pairs.config), (domain, metric))
HAVING n_pairs > 0
ORDER BY domain, metric, pairs.config NULLS FIRST
