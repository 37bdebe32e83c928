-- What to ship. Each version and variant of a model on each target, with its accuracy and its cost for one sample.
-- Those on the Pareto front come first.
--
-- model: Only this model, with its parts.
-- target: Only this device, architecture or platform.
-- min_accuracy: Only what is at least so accurate, from 0 to 1. A metric of your own counts in its place, if higher is better.
-- min_accuracy_values: SELECT floor(10000 * max(score)) / 10000 FROM model_candidates WHERE better = 'higher' GROUP BY model
SELECT
    model, version, variant, target,
    CASE WHEN on_front THEN 'on the front' WHEN verdict IN ('failed', 'not judged') THEN verdict WHEN latency_ms IS NULL THEN 'not timed' ELSE 'beaten' END AS front,
    on_front, round(accuracy, 4) AS accuracy,
    printf('%.4g', latency_ms)::DOUBLE AS ms, printf('%.4g', bytes / 2 ** 20)::DOUBLE AS size_mib, round(memory_mib) AS memory_mib,
    printf('%.4g', energy_mj)::DOUBLE AS energy_mj, origin,
    metric, round(score, 4) AS score, round(score_low, 4) AS score_low, round(score_high, 4) AS score_high, score_origin,
    fit, epoch, step, batch, path, regexp_replace(reason, '^(.{100}).{4,}$', '\1...', 's') AS reason,
    regexp_replace(caveat, ':[^;]*', '', 'g') AS caveat,
    materialization_id AS source, out_of_date
FROM model_candidates
WHERE ($model IS NULL OR $model IN (model, version, name, split_part(model, ':', 1)))
    AND ($target IS NULL OR target = $target)
    AND ($min_accuracy IS NULL OR (better = 'higher' AND model_candidates.score >= try_cast($min_accuracy AS DOUBLE)))
ORDER BY model, on_front DESC, latency_ms IS NULL, kind DESC, target, latency_ms, version, variant
