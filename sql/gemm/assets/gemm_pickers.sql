-- One row per device and config for which a picker was asked for. Where none could be trained, the note says why.
WITH beaten AS (
    SELECT device, config, string_agg(method, ' or ' ORDER BY method) AS beaten_by
    FROM gemm_picker_scores
    WHERE picker_gain <= 0 AND out_of_date IS NULL
    GROUP BY ALL
)
SELECT b.device, b.config, b.note, b.out_of_date, p.dtype, p.layout, p.trained_on, p.version, p.sha256, beaten_by
FROM materializations AS b
LEFT JOIN gemm_picker AS p USING (materialization_id)
LEFT JOIN beaten ON beaten.device = b.device AND beaten.config = b.config
WHERE b.asset = 'gemm_picker' AND b.is_current
ORDER BY b.device, b.config
