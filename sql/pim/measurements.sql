-- Our estimates, and the reports of pimsim-nn.
WITH figures AS (
    SELECT
        concat('our estimate', ', compiled by ' || compiler) AS subject,
        [('latency_ns', latency_ns, 'ns', 'lower', false), ('period_ns', period_ns, 'ns', 'lower', true),
         ('energy_pj', energy_pj, 'pJ', 'lower', true)] AS own,
        device, config, origin, measured_at, run_id, materialization_id, out_of_date
    FROM pim_estimates
    UNION ALL BY NAME
    SELECT
        concat('pimsim-nn ', mode) AS subject, reason AS failure, 1 / n_samples AS rounding,
        [(CASE mode WHEN 'throughput' THEN 'period_ns' ELSE 'latency_ns' END,
          coalesce(period_ns, latency_ns), 'ns', 'lower', true),
         ('energy_pj', energy_pj, 'pJ', 'lower', true)] AS own,
        device, config, origin, measured_at, run_id, labels, source_id, source_line
    FROM pim_reports
)
-- DuckDB 1.5.0 fails on this unnest as a join.
SELECT figure.*, f.* EXCLUDE (figure)
FROM (
    SELECT * EXCLUDE (own),
        unnest(own::STRUCT(metric VARCHAR, value DOUBLE, unit VARCHAR, better VARCHAR, is_watched BOOLEAN)[]) AS figure
    FROM figures
) AS f
