-- One row per model, version, variant and target: whether it may be shipped there, how good and how fast it is, and
-- whether it is on the Pareto front. Of a sweep it takes the real inputs, the smallest batch and size, and the best threads.
--
-- model: The name that its versions and variants share.
-- version: The float32 model that it is, or is a variant of.
-- variant: Which variant it is; for that model itself, its precision.
-- name: Its own name, as its partitions have it.
-- verdict: passed, failed or not judged; reference for an imported float32 file, which others are judged by.
-- reason: Why it has not passed, or has no time.
-- on_front: Whether it may be shipped, and no other that may is at least as good, fast and small there, and better in one.
-- metric: What the score is.
-- score: The metric's value.
-- score_low: The lower end of its 95% interval.
-- score_high: The upper end.
-- score_origin: measured; or proxy on PIM, which has ONNX Runtime's score if its simulation matched that.
-- accuracy: The score, if the metric is accuracy.
-- latency_ms: The time for one sample: that of a call, over its batch. [ms]
-- energy_mj: For one sample. [mJ]
-- memory_mib: What loading and running it added to its process, or to the GPU. [MiB]
-- origin: Whether the time, memory and energy are measured or estimated. The size is always the file's.
-- fit: The PIM verifier's verdict, or the Kneron fit's.
WITH current_builds AS (
    SELECT materialization_id FROM materializations WHERE is_current
),
comparisons AS (
    SELECT
        config AS name, device, min(reference) AS reference, bool_and(passed) FILTER (WHERE stands) AS passed,
        arg_min(coalesce(failure, reason), coalesce(passed::INT, 0.5)) FILTER (WHERE stands) AS reason
    -- A pass with no min_top1 was given before 0.16, by a rule that let broken files through.
    FROM (SELECT *, out_of_date IS NULL AND (min_top1 IS NOT NULL OR NOT passed) AS stands FROM onnx_comparisons)
    SEMI JOIN current_builds USING (materialization_id)
    GROUP BY ALL
),
scores AS (
    SELECT
        config AS name, device, metric, value, low, high, better, n_samples, test_set, origin,
        bool_or(has_lost AND labels['loss'] IS DISTINCT FROM 'accepted') OVER (PARTITION BY materialization_id) AS has_lost
    FROM onnx_scores
    SEMI JOIN current_builds USING (materialization_id)
    WHERE out_of_date IS NULL
    QUALIFY is_main
),
exports AS (
    SELECT config AS export, bool_and(passed) AS passed, min(reason) FILTER (WHERE NOT passed) AS reason
    FROM onnx_parity
    WHERE variant = 'ONNX_MATH_FP32' AND source_id IS NULL AND out_of_date IS NULL
    GROUP BY ALL
),
files AS (
    SELECT
        f.name, f.path, f.bytes, f.out_of_date, r.version_of AS model, r.name AS version, r.checkpoint, r.epoch, r.step, r.metrics,
        coalesce(f.variant, nullif(f.name, r.name), f.precision) AS variant,
        f.name <> r.name OR f.precision <> 'float32' AS needs_comparison,
        r.export IS NOT NULL AS needs_validation, e.passed AS is_valid, e.reason AS export_fault
    FROM model_files AS f
    LEFT JOIN (SELECT name, min(reference) AS reference FROM comparisons SEMI JOIN model_files AS m ON m.name = comparisons.reference GROUP BY ALL) AS c USING (name)
    JOIN model_files AS r ON r.name = coalesce(f.reference, c.reference, f.name)
    LEFT JOIN exports AS e ON e.export = r.export
),
points AS (
    SELECT
        t.*, b.latency_min_ms / batch_size AS low_ms, b.latency_p90_ms / batch_size AS high_ms,
        coalesce(b.gpu_memory_mib, b.peak_memory_mib - b.idle_memory_mib) AS memory_mib
    FROM (SELECT *, greatest(batch, 1) AS batch_size FROM model_targets) AS t
    LEFT JOIN onnx_benchmarks AS b ON b.materialization_id = t.materialization_id AND b.latency_p50_ms = t.latency_ms
    QUALIFY row_number() OVER (
        PARTITION BY t.model, kind, target
        ORDER BY t.latency_ms IS NULL, b.inputs_file NULLS LAST, t.batch, t.macs, length(shapes), shapes, t.latency_ms
    ) = 1
),
judged AS (
    SELECT
        f.model, version, variant, kind, target,
        CASE
            WHEN NOT is_valid THEN ('failed', 'its export does not match PyTorch: ' || export_fault)
            WHEN s.has_lost THEN ('failed', 'it has lost ' || coalesce(s.metric, 'its score') || ' against its float32 model')
            WHEN NOT c.passed THEN ('failed', c.reason)
            WHEN NOT numerics_passed OR (kind = 'pim' AND p.verdict <> 'safe') THEN ('failed', 'its PIM artifact is not safe, or does not match ONNX Runtime')
            WHEN f.out_of_date IS NOT NULL THEN ('not judged', f.out_of_date)
            WHEN needs_validation AND is_valid IS NULL THEN ('not judged', 'onnx_validation has not judged its export')
            WHEN kind = 'kneron' THEN ('not judged', 'only Kneron''s toolchain can run it' || coalesce('; its NPU lacks ' || outside_operators, ''))
            WHEN kind = 'pim' AND numerics_passed IS NULL THEN ('not judged', coalesce(p.reason, 'pim_simulations has not been built'))
            WHEN needs_comparison AND c.passed IS NULL THEN ('not judged', coalesce(c.reason, p.reason, 'it has not been compared with a float32 model'))
            ELSE (CASE WHEN needs_comparison OR needs_validation OR kind = 'pim' THEN 'passed' ELSE 'reference' END, p.reason)
        END::STRUCT(verdict VARCHAR, reason VARCHAR) AS ruling,
        s.metric, s.value AS score, s.low AS score_low, s.high AS score_high, s.better, s.n_samples, s.test_set,
        CASE WHEN kind = 'pim' AND s.origin <> 'synthetic' THEN 'proxy' ELSE s.origin END AS score_origin,
        latency_ms / batch_size AS latency_ms, low_ms, high_ms, bytes, memory_mib, energy_mj / batch_size AS energy_mj,
        p.origin, p.verdict AS fit, batch, shapes, threads, caveat, f.name, path, checkpoint, epoch, step, metrics,
        materialization_id, f.out_of_date
    FROM files AS f
    JOIN points AS p ON p.model = f.name
    -- PIM is simulated against ONNX Runtime on the CPU, so the verdicts and scores there stand for its own.
    LEFT JOIN comparisons AS c ON c.name = f.name AND c.device = CASE WHEN kind = 'runtime' THEN target ELSE 'cpu' END
    LEFT JOIN scores AS s ON s.name = f.name AND s.device = CASE WHEN kind = 'runtime' THEN target WHEN numerics_passed THEN 'cpu' END
),
ranked AS MATERIALIZED (
    SELECT
        * EXCLUDE (ruling), ruling.verdict, ruling.reason,
        ruling.verdict IN ('passed', 'reference') AND latency_ms IS NOT NULL AS may_ship,
        CASE better WHEN 'lower' THEN -score ELSE score END AS merit
    FROM judged
),
-- Times within 3% are equal. So are those of one network's checkpoints, whatever the host's noise made of them.
beaten AS (
    SELECT own.name, own.kind, own.target
    FROM (FROM ranked WHERE may_ship) AS own
    JOIN (FROM ranked WHERE may_ship) AS rival USING (model, kind, target),
    LATERAL (SELECT rival.checkpoint <> own.checkpoint AND (rival.variant, rival.bytes) = (own.variant, own.bytes) AS is_same_network)
    WHERE rival.test_set IS NOT DISTINCT FROM own.test_set AND rival.metric IS NOT DISTINCT FROM own.metric
        AND coalesce(rival.merit >= own.merit, rival.version = own.version)
        AND rival.bytes <= own.bytes
        AND (is_same_network OR rival.latency_ms <= 1.03 * own.latency_ms)
        AND (
            rival.merit > own.merit OR rival.bytes < own.bytes
            OR (is_same_network IS NOT true AND greatest(rival.high_ms, 1.03 * rival.latency_ms) < coalesce(own.low_ms, own.latency_ms))
        )
)
SELECT
    model, version, variant, kind, target, verdict, reason,
    may_ship AND (name, kind, target) NOT IN (SELECT (name, kind, target) FROM beaten) AS on_front,
    CASE WHEN metric = 'accuracy' THEN score END AS accuracy,
    * EXCLUDE (model, version, variant, kind, target, verdict, reason, may_ship, merit, low_ms, high_ms)
FROM ranked
