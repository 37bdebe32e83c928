-- Our estimates, and the reports of pimsim-nn.
SELECT
    concat('our estimate', ', compiled by ' || compiler) AS subject,
    -- A stored estimate may lack the steady period.
    [figure FOR figure IN [
        ('latency_ns', latency_ns, 'ns', 'lower', false), ('period_ns', period_ns, 'ns', 'lower', false),
        ('steady_period_ns', steady_period_ns, 'ns', 'lower', true), ('energy_pj', energy_pj, 'pJ', 'lower', true)
    ] IF figure[2] IS NOT NULL] AS figures,
    caveat, device, config, origin, measured_at, run_id, labels, materialization_id, out_of_date
FROM pim_estimates
UNION ALL BY NAME
SELECT
    concat('pimsim-nn ', mode) AS subject, reason AS failure, 1 / n_samples AS rounding, caveat,
    [(CASE mode WHEN 'throughput' THEN 'period_ns' ELSE 'latency_ns' END,
      coalesce(period_ns, latency_ns), 'ns', 'lower', true),
     ('energy_pj', energy_pj, 'pJ', 'lower', true)] AS figures,
    device, config, origin, measured_at, run_id, labels, source_id, source_line
FROM pim_reports
