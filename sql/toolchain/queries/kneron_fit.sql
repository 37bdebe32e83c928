-- For each model and Kneron platform: the operators that fall outside its NPU, and the bit widths to start from.
--
-- model: Only this model and its parts.
SELECT
    model, platform, verdict, outside_operators,
    CASE WHEN reaches_target THEN setting WHEN NOT reaches_target THEN 'none' END AS narrowest,
    round(snr_db, 1) AS proxy_snr_db,
    f.origin, f.materialization_id AS source, coalesce(f.out_of_date, a.out_of_date) AS out_of_date,
    weakest_layer
FROM toolchain_fit AS f
LEFT JOIN toolchain_advice AS a USING (model, platform)
WHERE $model IS NULL OR $model IN (model, split_part(model, ':', 1))
ORDER BY f.model_source_id IS NULL, model, platform
