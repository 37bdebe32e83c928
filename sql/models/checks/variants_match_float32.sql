-- Every variant's latest outputs are within the tolerance of its float32 file's.
--
-- asset: onnx_comparisons
-- severity: warning
-- each: {config} on {device}: {reason}
-- advice: `hwassets sql model_variants` shows how far each is off. Quantise the layer that diverges less, or not at all.
-- judges: FROM onnx_comparisons SEMI JOIN (FROM materializations WHERE is_current) USING (materialization_id) WHERE passed IS NOT NULL
SELECT
    device, config, map_values(inputs)[1] AS first_input,
    concat(
        coalesce(failure, reason), '; it first diverges at ' || first_diverging_layer, ' (' || regexp_replace(caveat, ':[^;]*', '', 'g') || ')'
    ) AS reason
FROM onnx_comparisons
SEMI JOIN (FROM materializations WHERE is_current) USING (materialization_id)
SEMI JOIN (SELECT name AS config FROM model_files) USING (config)
WHERE NOT passed
ORDER BY ALL
