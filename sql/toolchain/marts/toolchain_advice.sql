-- One row per model and Kneron platform: the narrowest legal setting that reaches the target SNR in the preview, which
-- is a proxy for Kneron's quantiser. Narrowest is by the product of the two widths, then by the datapath's.
--
-- platform: Kneron's chip, such as 730.
-- reaches_target: False if none does; the row is then the legal setting with the best SNR.
-- weakest_layer: The layer where the SNR falls most.
WITH weakest AS (
    SELECT materialization_id, max_by(layer, (fall_db, -layer_index)) AS weakest_layer, max(fall_db) AS fall_db
    FROM quantisation_layers
    WHERE fall_db > 0
    GROUP BY materialization_id
)
SELECT
    model,
    platform::BIGINT AS platform,
    coalesce(snr_db >= target_snr_db, false) AS reaches_target,
    setting, data_bits, weight_bits, snr_db, target_snr_db, model_source_id, origin, materialization_id, out_of_date,
    weakest_layer, fall_db, caveat
FROM quantisation_previews
LEFT JOIN weakest USING (materialization_id)
CROSS JOIN unnest(string_split(platforms, ', ')) AS legal (platform)
QUALIFY row_number() OVER (
    PARTITION BY model, platform
    ORDER BY reaches_target DESC, CASE WHEN reaches_target THEN 100 * data_bits * weight_bits + data_bits END,
        snr_db DESC NULLS LAST
) = 1
