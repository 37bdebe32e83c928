-- One row per model and Kneron platform: the narrowest legal setting that reaches the target SNR in the preview, which
-- is a proxy for Kneron's quantiser. Narrowest is by the product of the two widths, then by the datapath's.
--
-- platform: Kneron's chip, such as 730.
-- reaches_target: False if none does; the row is then the legal setting with the best SNR.
-- weakest_layer: The layer where the SNR falls most; of those under the target, if any is.
-- fall_db: How far it falls there. [dB]
WITH weakest AS (
    SELECT materialization_id, layer AS weakest_layer, fall_db
    FROM quantisation_layers AS l
    JOIN quantisation_previews USING (materialization_id)
    WHERE fall_db > 0
    QUALIFY row_number() OVER (PARTITION BY materialization_id ORDER BY l.snr_db < target_snr_db DESC, fall_db DESC, layer_index) = 1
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
