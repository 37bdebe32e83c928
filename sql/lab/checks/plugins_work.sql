-- Every plugin loads and works. While one does not, its checks do not run and its series are not judged.
--
-- asset: sources
-- severity: error
-- each: {plugin}: {error}
-- advice: Mend the plugin, or take it out of hwassets.toml.
-- judges: FROM plugins
SELECT plugin, error FROM plugins WHERE error IS NOT NULL ORDER BY plugin
