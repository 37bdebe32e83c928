-- Adds to run_places the runs with labels among some watched results, and to publishing.suites what they measured.
-- A build's label `dirty` shows its commit to be that of the lab's folder, which says nothing of what was measured.
CREATE TEMP VIEW labelled AS
SELECT *, CASE WHEN source_id IS NOT NULL OR labels['dirty'] IS NULL THEN labels['commit'] END AS measured_commit
FROM ($watched)
WHERE other_branch IS NULL AND cardinality(labels) > 0;

CREATE TEMP TABLE measured AS
SELECT DISTINCT hash(source, device, moment_key) AS run, peers_key FROM labelled WHERE measured_commit IS NOT NULL;

CREATE TEMP TABLE suite_of AS SELECT run, bit_xor(peers_key) AS suite_key FROM measured GROUP BY run;

INSERT INTO publishing.suites
SELECT suite_key, peers_key
FROM (SELECT suite_key, min(run) AS run FROM suite_of ANTI JOIN publishing.suites USING (suite_key) GROUP BY suite_key)
JOIN measured USING (run);

INSERT INTO run_places BY NAME
SELECT r.*, suite_key, 'in order' AS role
FROM (
    SELECT
        source, device, run_id, moment_key, min(clock_at) AS first_at, max(clock_at) AS last_at,
        max(measured_commit) AS "commit", min_by(labels, coalesce(source_line, 0)) AS labels
    FROM labelled
    GROUP BY ALL
) AS r
LEFT JOIN suite_of ON run = hash(source, device, moment_key);

DROP VIEW labelled;
DROP TABLE measured;
DROP TABLE suite_of;
