-- The architecture that a file names is that of its device. If not, the file is under the wrong device.
--
-- asset: gemm_latest
-- severity: error
-- each: {path} names {file_arch}, but its device {device} is {device_arch}
-- advice: Give the file its right device with `hwassets relabel FILE --device NAME`.
-- judges: FROM devices WHERE arch IS NOT NULL
SELECT d.device, d.arch AS device_arch, named.arch AS file_arch, s.path, source_id
FROM (
    SELECT DISTINCT device, arch, source_id FROM gemm_sources
    UNION
    SELECT device, hw_gfx_name, source_id FROM devices
) AS named
JOIN sources AS s USING (source_id)
JOIN devices AS d ON d.device = named.device
WHERE named.arch <> d.arch
ORDER BY ALL
