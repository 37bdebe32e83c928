-- Every float16 variant's latest outputs are within the tolerance of PyTorch's in float32.
--
-- asset: onnx_parity
-- severity: warning
-- judges: FROM onnx_parity WHERE passed AND contains(variant, '16')
SELECT device, config, variant, reason
FROM onnx_parity
WHERE NOT passed AND contains(variant, '16')
ORDER BY ALL
