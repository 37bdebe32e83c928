-- The speeds in Kneron's reports, and the SNR of each quantisation preview.
WITH figures AS (
    SELECT
        concat_ws(' ', 'report', datapath_bitwidth, weight_bitwidth) AS subject,
        CASE WHEN status <> 'ok' THEN 'the report has no results' END AS failure,
        [('latency_ms', latency_ms, 'ms', 'lower', true), ('fps', fps, '1/s', 'higher', false)] AS own,
        device, config, origin, measured_at, run_id, labels, source_id
    FROM toolchain_reports
    UNION ALL BY NAME
    SELECT
        model AS subject, [('snr_db', snr_db, 'dB', 'higher', false)] AS own,
        p.config, origin, materialized_at AS measured_at, materialization_id AS run_id, materialization_id, p.out_of_date
    FROM quantisation_previews AS p
    JOIN materializations USING (materialization_id)
)
-- DuckDB 1.5.0 fails on this unnest as a join.
SELECT figure.*, f.* EXCLUDE (figure)
FROM (
    SELECT * EXCLUDE (own),
        unnest(own::STRUCT(metric VARCHAR, value DOUBLE, unit VARCHAR, better VARCHAR, is_watched BOOLEAN)[]) AS figure
    FROM figures
) AS f
