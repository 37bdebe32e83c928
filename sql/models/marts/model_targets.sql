-- One row per imported ONNX model and target: all that is known of it there, or why nothing is.
--
-- model: The model's name, as its partitions have it.
-- kind: runtime, pim or kneron.
-- target: The device, architecture or platform.
-- latency_ms: Measured in ONNX Runtime, or estimated for PIM. [ms]
-- period_ms: PIM's estimated time between outputs. [ms]
-- energy_mj: PIM's estimated energy for one input. [mJ]
-- verdict: The PIM verifier's, or the Kneron fit's.
-- numerics_passed: Whether the PIM artifact matched ONNX Runtime.
-- setting: The narrowest bit widths that reach the target SNR; failing that, the best.
-- snr_db: That setting's SNR. [dB]
-- snr_origin: The origin of those two.
-- origin: The origin of the other figures.
-- reason: Why figures are missing.
-- model_source_id: The model's source.
-- materialization_id: The build behind the figures.
WITH models AS (
    SELECT name, source_id AS model_source_id
    FROM onnx_models
    JOIN sources AS s USING (source_id)
    WHERE s.replaced_by IS NULL
),
builds AS (
    SELECT
        l.source_id AS model_source_id, b.device AS target, b.config, b.note, materialization_id,
        CASE asset WHEN 'onnx_benchmarks' THEN 'runtime' WHEN 'pim_compiled' THEN 'pim' ELSE 'kneron' END AS kind
    FROM materializations AS b
    JOIN lineage AS l USING (materialization_id)
    WHERE is_current AND asset IN ('onnx_benchmarks', 'pim_compiled', 'toolchain_fit')
),
preview_notes AS (
    SELECT source_id, min(note) AS note
    FROM materializations
    JOIN lineage USING (materialization_id)
    WHERE is_current AND asset = 'quantisation_previews'
    GROUP BY source_id
),
targets AS (
    SELECT kind, target FROM builds
    UNION
    SELECT *
    FROM (VALUES ('runtime', 'cpu'), ('pim', 'arch-a'), ('pim', 'arch-b'), ('kneron', 'kdp730')) AS usual (kind, target)
    WHERE kind NOT IN (SELECT kind FROM builds)
)
SELECT
    coalesce(b.config, m.name) AS model, t.kind, t.target,
    coalesce(r.latency_p50_ms, e.latency_ns / 1e6) AS latency_ms,
    e.period_ns / 1e6 AS period_ms,
    e.energy_pj / 1e9 AS energy_mj,
    coalesce(p.verdict, f.verdict) AS verdict,
    p.numerics_passed,
    f.outside_operators,
    a.setting, a.snr_db, a.origin AS snr_origin,
    coalesce(r.origin, e.origin, p.origin, f.origin) AS origin,
    CASE
        WHEN b.kind IS NULL THEN 'it has not been built, or its build failed; `hwassets materialize` says which'
        WHEN t.kind = 'pim' AND e.latency_ns IS NULL THEN coalesce(b.note, 'pim_estimates has not been built')
        WHEN t.kind = 'kneron' THEN nullif(concat_ws('; ', f.note, CASE
            WHEN a.setting IS NULL THEN coalesce(n.note, 'its SNR needs calibration samples, and a preview that succeeds')
            WHEN NOT a.reaches_target THEN 'no setting reaches the target SNR'
        END), '')
        ELSE b.note
    END AS reason,
    m.model_source_id,
    coalesce(e.materialization_id, b.materialization_id) AS materialization_id
FROM models AS m
CROSS JOIN targets AS t
LEFT JOIN builds AS b ON (b.model_source_id, b.kind, b.target) = (m.model_source_id, t.kind, t.target)
LEFT JOIN onnx_benchmarks AS r ON r.materialization_id = b.materialization_id
LEFT JOIN pim_latest AS p ON p.materialization_id = b.materialization_id
LEFT JOIN pim_estimates AS e ON e.artifact_id = b.materialization_id
LEFT JOIN toolchain_fit AS f ON f.materialization_id = b.materialization_id
LEFT JOIN preview_notes AS n ON n.source_id = m.model_source_id
LEFT JOIN toolchain_advice AS a ON a.model_source_id = m.model_source_id AND a.platform = f.platform
