-- On held-out shapes, each picker's mean efficiency is above that of the best fixed kernel and of the nearest shape.
--
-- asset: gemm_picker_scores
-- severity: warning
-- each: the picker of {device} / {config} reaches {picker_percent}%, and the baseline {baseline} {baseline_percent}%
-- advice: Sweep more shapes, or ship the kernel that `hwassets sql default_kernels` names.
-- judges: FROM gemm_picker_scores
SELECT
    device, config, method AS baseline,
    round(100 * mean_efficiency, 2) AS baseline_percent, round(100 * (mean_efficiency + picker_gain), 2) AS picker_percent
FROM gemm_picker_scores
WHERE picker_gain <= 0
ORDER BY ALL
