-- The speeds in Kneron's reports, and the SNR of each quantisation preview.
SELECT
    concat_ws(' ', 'report', datapath_bitwidth, weight_bitwidth) AS subject,
    CASE WHEN status <> 'ok' THEN 'the report has no results' END AS failure,
    [('latency_ms', latency_ms, 'ms', 'lower', true), ('fps', fps, '1/s', 'higher', false)] AS figures,
    device, config, origin, measured_at, run_id, labels, source_id
FROM toolchain_reports
UNION ALL BY NAME
SELECT
    model AS subject, [('snr_db', snr_db, 'dB', 'higher', false)] AS figures,
    p.config, origin, materialized_at AS measured_at, materialization_id AS run_id, materialization_id, p.out_of_date,
    labels, caveat
FROM quantisation_previews AS p
JOIN materializations USING (materialization_id)
