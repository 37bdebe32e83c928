-- One row per device, domain and run that is the latest for some series: whether it is worse than chance explains.
--
-- fails: If a series broke, a kernel is slower as a whole, one series is 5 times worse, over 2% of the series are
--   beyond noise, or over 15% and 2 more regressed.
-- n_judged: Series with enough history.
-- n_unjudged: Series with too little.
-- n_regressed: Series that regressed; in a large run, a few do by chance.
-- n_beyond_noise: Those of them that the run's usual noise would not give once in a hundred such runs.
-- n_slower_kernels: Kernels that are beyond noise on most of their shapes, and on at least 3.
-- n_broken: Series that turned invalid or are missing.
-- n_improved: Series that improved.
-- mean_worse_by: The geometric mean of their changes. [fraction]
-- noise: The median of their spreads. [fraction]
WITH runs AS (
    SELECT domain, device, run_id, count(worse_by) AS n_judged, median(spread) AS noise
    FROM series_verdicts
    GROUP BY ALL
),
marked AS (
    SELECT *, status = 'regressed' AND worse_by > noise * sqrt(2 * ln(100 * greatest(n_judged, 1))) AS is_beyond_noise
    FROM series_verdicts
    JOIN runs USING (domain, device, run_id)
),
slower AS (
    SELECT domain, device, run_id
    FROM marked
    WHERE subject <> scope
    GROUP BY domain, device, run_id, config, replace(subject, scope, '')
    HAVING count_if(is_beyond_noise) > greatest(2, count(worse_by) / 2)
),
counted AS (
    SELECT
        domain, device, run_id, n_judged,
        count(*) FILTER (WHERE status = 'too little history') AS n_unjudged,
        count(*) FILTER (WHERE status = 'regressed') AS n_regressed,
        count(*) FILTER (WHERE is_beyond_noise) AS n_beyond_noise,
        count(*) FILTER (WHERE status IN ('invalid', 'missing')) AS n_broken,
        count(*) FILTER (WHERE status = 'improved') AS n_improved,
        exp(avg(ln(nullif(1 + worse_by, 0)))) - 1 AS mean_worse_by,
        coalesce(max(worse_by) FILTER (WHERE is_beyond_noise), 0) AS worst,
        noise,
        max(measured_at) AS measured_at,
        string_agg(DISTINCT origin, ', ' ORDER BY origin) AS origin,
        min(source) AS source
    FROM marked
    GROUP BY domain, device, run_id, n_judged, noise
)
SELECT
    domain, device, run_id,
    n_broken > 0 OR n > 0 OR worst >= 4 OR n_beyond_noise > 0.02 * n_judged OR n_regressed > 0.15 * n_judged + 2 AS fails,
    counted.* EXCLUDE (domain, device, run_id, worst),
    n AS n_slower_kernels
FROM counted, LATERAL (
    SELECT count(*) AS n FROM slower WHERE (slower.domain, slower.device, slower.run_id) = (counted.domain, counted.device, counted.run_id)
)
