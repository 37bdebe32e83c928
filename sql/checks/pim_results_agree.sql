-- Every PIM artifact agrees with its periodic report and with ONNX Runtime.
--
-- asset: pim_latest
-- severity: error
SELECT device, config, report_agrees, numerics_passed
FROM pim_latest
WHERE NOT report_agrees OR NOT numerics_passed
ORDER BY ALL
