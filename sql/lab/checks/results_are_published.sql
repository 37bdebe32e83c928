-- Every stored result is in the warehouse. A source or build whose rows would stop the publish is set aside instead.
--
-- asset: sources
-- severity: error
-- each: {name} ({id}) is set aside: {cause}
-- advice: Its results are not judged. They stay in the store, and `hwassets forget ID` drops them.
-- judges: SELECT 1 FROM sources UNION ALL SELECT 1 FROM materializations
SELECT owner AS id, name, cause FROM publishing.set_aside ORDER BY name
