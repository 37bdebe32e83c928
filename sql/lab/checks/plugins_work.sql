-- Every plugin loads and works. While one does not, its checks do not run and its series are not judged.
--
-- asset: sources
-- severity: error
-- judges: FROM plugins
SELECT plugin, error FROM plugins WHERE error IS NOT NULL ORDER BY plugin
