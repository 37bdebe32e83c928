-- Every quantised variant was compared with its float32 file on real inputs. Made-up ones can fail it, but not pass it.
--
-- asset: onnx_comparisons
-- severity: warning
-- each: {config} on {device} is not judged
-- advice: Give its model real inputs: [models] inputs = { MODEL = "FILE.npz" }.
-- judges: FROM onnx_comparisons SEMI JOIN (FROM materializations WHERE is_current) USING (materialization_id) WHERE precision = 'quantised'
SELECT device, config
FROM onnx_comparisons
SEMI JOIN (FROM materializations WHERE is_current) USING (materialization_id)
SEMI JOIN (SELECT name AS config FROM model_files) USING (config)
GROUP BY ALL
HAVING count(passed) = 0
ORDER BY ALL
