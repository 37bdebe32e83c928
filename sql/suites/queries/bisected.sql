-- The evidence of each finding's latest bisection: each commit that was measured in turns with a base, and their ratio.
WITH latest AS (
    FROM bisections QUALIFY row_number() OVER (PARTITION BY change_id ORDER BY measured_at DESC) = 1
)
SELECT
    b.change_id, b.cause, b.device, b.subject, step, left(s."commit", 7) AS "commit", left(base, 7) AS base, outcome,
    round(ratio, 3) AS ratio, round(ratio_low, 3) AS low, round(ratio_high, 3) AS high, n_pairs, failure
FROM latest AS b
LEFT JOIN bisection_steps AS s USING (materialization_id)
ORDER BY b.measured_at DESC, step
