-- One row per PIM artifact that is the latest of its name and form on its device, with all that is known against it.
--
-- artifact_id: Its source_id or materialization_id.
-- finding: Its first finding, if it is not safe.
-- report_agrees: Whether its periodic report passed its checks; NULL if it has none.
-- numerics_passed: Whether it matched ONNX Runtime under every schedule; NULL if that is unchecked.
-- pimsim_agrees: Whether pimsim-nn bore out its estimate on each architecture; NULL if that was not run.
SELECT
    a.*,
    coalesce(a.source_id, a.materialization_id) AS artifact_id,
    (
        SELECT first(f.message ORDER BY f.core NULLS LAST, f.pc) FROM pim_findings AS f
        WHERE coalesce(f.source_id, f.materialization_id) = coalesce(a.source_id, a.materialization_id)
            AND f.verdict = a.verdict AND f.verdict <> 'safe'
    ) AS finding,
    (
        SELECT bool_and(r.agrees) FROM pim_periodic_reports AS r
        WHERE coalesce(r.source_id, r.materialization_id) = coalesce(a.source_id, a.materialization_id)
    ) AS report_agrees,
    (SELECT bool_and(s.passed) FROM pim_simulations AS s WHERE s.artifact_id = a.materialization_id) AS numerics_passed,
    (
        SELECT bool_and(p.agrees) FROM pimsim_runs AS p WHERE p.artifact_id = coalesce(a.source_id, a.materialization_id)
    ) AS pimsim_agrees
FROM pim_artifacts AS a
WHERE coalesce(a.source_id, '') NOT IN (SELECT source_id FROM sources WHERE labels['branch'] NOT IN (FROM main_branches))
QUALIFY row_number() OVER (PARTITION BY device, config, form, source_id IS NULL ORDER BY measured_at DESC) = 1
