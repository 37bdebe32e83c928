-- No dense result of a main branch exceeds its device's peak. If one does, the device, its profile or the timing is wrong.
--
-- asset: gemm_best
-- severity: error
-- each: {config} reaches {tflops} TFLOPS on {device}, whose peak is {peak_tflops}
-- advice: Check the file's device, and its peak, which the mart gemm_peaks has with its source.
-- judges: FROM gemm_sources JOIN gemm_peaks USING (device, dtype) WHERE n_valid > 0 AND NOT regexp_matches(config, '_sparse|_acc_')
SELECT r.device, r.config, round(max(r.top_tflops), 2) AS tflops, round(p.peak_tflops, 2) AS peak_tflops
FROM gemm_sources AS r
JOIN gemm_peaks AS p USING (device, dtype)
WHERE r.top_tflops > p.peak_tflops AND
    -- Sparsity, or a sum in a narrower type, can be faster than the peak.
    NOT regexp_matches(r.config, '_sparse|_acc_') AND coalesce(r.branch IN (FROM main_branches), true)
GROUP BY r.device, r.config, p.peak_tflops
ORDER BY ALL
