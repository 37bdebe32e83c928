-- Every float32 variant's latest outputs are within the tolerance of PyTorch's in float32.
--
-- asset: onnx_parity
-- severity: error
-- each: {variant} of {config} on {device}: {reason}
-- advice: Do not ship this export. The table onnx_parity has its errors.
-- judges: FROM onnx_parity WHERE passed AND NOT contains(variant, '16') AND NOT is_baseline
SELECT device, config, variant, reason
FROM onnx_parity
WHERE NOT passed AND NOT contains(variant, '16')
ORDER BY ALL
