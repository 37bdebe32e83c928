-- No variant of a model's newest version scores clearly worse than its float32 file, on the same samples.
--
-- asset: model_candidates
-- severity: error
-- each: {config} on {device}: {cause}
-- advice: Do not ship it. Take it out of `variants`, raise `max_loss`, or run `hwassets relabel FILE --label loss=accepted` on its checkpoint or file.
-- judges: FROM onnx_scores WHERE has_lost IS NOT NULL
WITH latest AS (
    FROM onnx_scores
    SEMI JOIN (FROM materializations WHERE is_current) USING (materialization_id)
    SEMI JOIN (SELECT name AS config FROM model_files) USING (config)
    WHERE coalesce(labels['branch'] IN (FROM main_branches), true)
    QUALIFY dense_rank() OVER (
        PARTITION BY device, coalesce(labels['version_of'] || regexp_extract(name, ':.*'), model, config)
        ORDER BY newer_version IS NOT NULL, measured_at DESC
    ) = 1
)
SELECT
    device, config,
    coalesce(failure, printf('its %s is %.4g, where %s has %.4g, on %d samples', metric, value, reference, reference_value, n_samples)) AS cause
FROM latest
WHERE has_lost AND labels['loss'] IS DISTINCT FROM 'accepted'
ORDER BY ALL
