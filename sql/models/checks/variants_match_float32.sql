-- Every variant's latest outputs are within the tolerance of its float32 file's.
--
-- asset: onnx_comparisons
-- severity: warning
-- judges: FROM onnx_comparisons SEMI JOIN (FROM materializations WHERE is_current) USING (materialization_id)
SELECT device, config, map_values(inputs)[1] AS first_input, coalesce(failure, reason) AS reason, first_diverging_layer, caveat
FROM onnx_comparisons
SEMI JOIN (FROM materializations WHERE is_current) USING (materialization_id)
WHERE NOT passed
ORDER BY ALL
