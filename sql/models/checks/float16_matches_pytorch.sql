-- Every float16 variant's latest outputs are within the tolerance of PyTorch's in float32.
--
-- asset: onnx_parity
-- severity: warning
-- each: {variant} of {config} on {device}: {reason}
-- advice: Ship the float32 variant, or set a tolerance that suits the model in hwassets.toml.
-- judges: FROM onnx_parity WHERE passed AND contains(variant, '16')
SELECT device, config, variant, reason
FROM onnx_parity
WHERE NOT passed AND contains(variant, '16')
ORDER BY ALL
