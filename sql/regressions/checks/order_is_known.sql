-- The run that each device measured last has a place in history that is beyond doubt.
--
-- asset: series_verdicts
-- severity: warning
-- each: the newest result on {device}, of the commit {commit}, {problem}
-- advice: Name the clone in regressions.repositories in hwassets.toml, and keep it fetched. Give another branch's results
--   a --branch.
-- judges: FROM run_places WHERE "commit" IS NOT NULL
WITH newest AS MATERIALIZED (
    FROM run_places
    WHERE rowid IN (
        -- asv dates a result by its commit's author, and says beside that when it was measured.
        SELECT min_by(rowid, (-epoch_us(coalesce(try_cast(labels['started_at'] AS TIMESTAMP), last_at)), source))
        FROM run_places
        WHERE "commit" IS NOT NULL
        GROUP BY device
    )
),
runs AS (
    SELECT newest.*, coalesce(placed_at, last_at) < latest_at AS is_in_the_past, days_as_control
    FROM newest
    JOIN (SELECT device, suite_key, max(last_at) AS latest_at FROM run_places GROUP BY ALL) USING (device, suite_key)
    LEFT JOIN (
        SELECT device, "commit", count(DISTINCT last_at::DATE) AS days_as_control FROM run_places WHERE role = 'control' GROUP BY ALL
    ) USING (device, "commit")
)
SELECT
    device, "commit",
    CASE
        WHEN role = 'not on main' THEN 'is not judged, since that commit is not among main''s first parents'
        WHEN role = 'draft' THEN 'is a draft, of changed files or another branch: it can fail `check`, but it enters no history'
        WHEN role = 'control' AND days_as_control >= 3
            THEN printf('is not judged: it has been a control on %d days. If main was set back, commit to it or `forget` the later runs', days_as_control)
        WHEN ordered_by = 'git' THEN NULL
        WHEN EXISTS (FROM commits) THEN 'has no place in git''s order, since no clone connects that commit with main'
        WHEN is_in_the_past AND labels['started_at'] IS NOT NULL
            THEN 'is filed in the past by its date, and is not judged as the latest. That is wrong if the commit was rebased'
    END AS problem
FROM runs
WHERE problem IS NOT NULL
ORDER BY device
