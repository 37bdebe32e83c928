-- Every PIM artifact agrees with its periodic report and with ONNX Runtime.
--
-- asset: pim_latest
-- severity: error
-- each: {config} on {device} (report agrees: {report_agrees}; numerics passed: {numerics_passed})
-- advice: Compile it again, and check that the report is of this artifact.
-- judges: FROM pim_latest WHERE report_agrees OR numerics_passed
SELECT device, config, report_agrees, numerics_passed
FROM pim_latest
WHERE NOT report_agrees OR NOT numerics_passed
ORDER BY ALL
