-- The condition for the runs whose place may change when main moves on: their commit is among the new ones, or it was
-- taken to be on main because it was just ahead of the clone's.
"commit" IN (SELECT name FROM commit_names WHERE $is_new)
OR (labels['branch'] IS NOT NULL AND ordered_by <> 'git' AND "commit" IN (SELECT name FROM commit_names))
