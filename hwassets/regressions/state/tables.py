"""The tables that the regression marts read besides the results: settings, acceptances, and what the search found."""

from hwassets.base.tables import CONFIG, DEVICE, LABELS, ORIGIN, RUN_ID, Column, Table, Type
from hwassets.regressions.settings import RegressionSettings

_SERIES = (
    Column("domain", Type.TEXT, "The domain that the series belongs to."),
    DEVICE,
    CONFIG,
    Column("subject", Type.TEXT, "What was measured."),
    Column("metric", Type.TEXT, "The figure that was measured."),
    ORIGIN,
)
_LEVELS = (
    Column("level_before", Type.FLOAT, "The logarithm of the value before, negated where higher is better."),
    Column("level_after", Type.FLOAT, "The same for the value afterwards."),
)
PATTERNS = ("device", "config", "subject", "metric")

MAIN_BRANCHES = Table(
    "main_branches",
    "One row per value of the label `branch` that counts as main, from hwassets.toml.",
    (Column("branch", Type.TEXT, "The branch's name, as CI systems write it."),),
)
OTHER_BRANCHES = Table(
    "other_branches",
    "One row per source, device and branch that is not a main one. Such results are kept, but not judged or ranked.",
    (
        Column("source", Type.TEXT, "The source or materialization."),
        DEVICE,
        Column("branch", Type.TEXT, "The label `branch`."),
    ),
)
RULES = Table(
    "regression_rules",
    "One row per [[regressions.rule]] of hwassets.toml, and per new name of what it matched. The first applies.",
    (
        Column("position", Type.INT, "Its place in the file."),
        *(Column(name, Type.TEXT, f"The {name}s that it matches, as a pattern for LIKE.") for name in PATTERNS),
        Column("threshold", Type.FLOAT, "The least change that counts.", "fraction"),
        Column("is_ignored", Type.BOOL, "Whether the series is not judged at all."),
    ),
)
ACCEPTED = Table(
    "accepted_changes",
    "One row per series of each acceptance that stands. The levels are NULL if the series may be missing or invalid.",
    (
        Column("change_id", Type.TEXT, "The id that was accepted, and that takes the acceptance back."),
        *_SERIES,
        *_LEVELS,
        Column("until", Type.TIME, "The series' latest result then. A later change is not accepted.", "UTC"),
        Column("reason", Type.TEXT, "Why it was accepted."),
        Column("accepted_at", Type.TIME, "When it was accepted.", "UTC"),
        Column("accepted_by", Type.TEXT, "The user who accepted it."),
    ),
)
MOVES = Table(
    "series_moves",
    "One row per move of a series from one level to another, however small. `changes` is made from these.",
    (
        *_SERIES,
        Column("scope", Type.TEXT, "The shape that the subject was measured on, or the subject itself."),
        Column("unit", Type.TEXT, "The values' unit."),
        Column("better", Type.TEXT, "lower or higher."),
        Column(
            "kind", Type.TEXT, "step, drift, unfinished drift, or latest for a better value that has not yet lasted."
        ),
        *_LEVELS,
        Column("rounding", Type.FLOAT, "The most that rounding can have moved the values.", "fraction"),
        Column("last_good_run", Type.TEXT, "The last run at the old level."),
        Column("last_good_at", Type.TIME, "That run's place in history.", "UTC"),
        Column("last_good_source", Type.TEXT, "That run's source or materialization."),
        Column("last_good_labels", Type.TEXT_MAP, "That run's labels."),
        Column("first_run", Type.TEXT, "The first run that has left the old level."),
        Column("first_at", Type.TIME, "That run's place in history.", "UTC"),
        Column("first_source", Type.TEXT, "That run's source or materialization."),
        Column("first_commit", Type.TEXT, "That run's label `commit`."),
        Column("reached_at", Type.TIME, "The place of the first run at the new level; for a step, first_at.", "UTC"),
        Column("reached_labels", Type.TEXT_MAP, "That run's labels."),
        Column("is_inherited", Type.BOOL, "Always false."),
        Column("track_key", Type.INT, "Internal: a hash of the domain, device, origin and metric."),
        Column("series_key", Type.INT, "Internal: a hash of the series."),
        Column("peers_key", Type.INT, "Internal: a hash of its peer group."),
        Column("period", Type.INT, "Internal: the start of the period that it was found in."),
    ),
)
COMMITS = Table(
    "commits",
    "One row per commit that was read from the lab's repositories: those with results, and those between them.",
    (
        Column("hash", Type.TEXT, "Its full hash."),
        Column("parents", Type.TEXT, "Its parents' hashes, separated by spaces, the first parent first."),
        Column("time", Type.TIME, "When it was committed.", "UTC"),
        Column("subject", Type.TEXT, "The first line of its message."),
        Column("is_on_main", Type.BOOL, "Whether it is among main's first parents."),
        Column("line", Type.INT, "Each repository has one, as has each stretch that a shallow clone left apart."),
        Column("position", Type.INT, "Its place on its line, oldest first; NULL if it was never on main."),
    ),
)
COMMIT_NAMES = Table(
    "commit_names",
    "One row per value of the label `commit` that a repository knows.",
    (
        Column("name", Type.TEXT, "The label's value: a hash, the start of one, or a tag."),
        Column("hash", Type.TEXT, "The commit that it means; a row of `commits`."),
    ),
)
RUN_PLACES = Table(
    "run_places",
    "One row per source, device and run that has labels and names no other branch than main: its place in history.",
    (
        Column("source", Type.TEXT, "The source or materialization."),
        DEVICE,
        RUN_ID,
        Column("commit", Type.TEXT, "Its label `commit`."),
        Column("role", Type.TEXT, "In history: in order, or fills a gap. Outside it: control, draft, or not on main."),
        Column("ordered_by", Type.TEXT, "What orders its commit: git, commit time, number, or first seen."),
        Column("placed_at", Type.TIME, "For a run that fills a gap: the time that it counts as.", "UTC"),
        Column("first_at", Type.TIME, "When its first result was measured.", "UTC"),
        Column("last_at", Type.TIME, "When its last was.", "UTC"),
        LABELS,
        Column("moment_key", Type.INT, "Internal: a hash of the run."),
        Column("suite_key", Type.INT, "Internal: a hash of all that it measured, if it has a commit."),
    ),
)
FINDING_IDS = Table(
    "finding_ids",
    "One row per finding that has kept its id while its start moved.",
    (
        Column("derived_id", Type.TEXT, "The id that follows from where it starts now."),
        Column("change_id", Type.TEXT, "The id that it has."),
    ),
)
JUDGING_TABLES = (MAIN_BRANCHES, OTHER_BRANCHES, RULES, ACCEPTED, MOVES, COMMITS, COMMIT_NAMES, RUN_PLACES, FINDING_IDS)


def main_branch_names(settings: RegressionSettings) -> list[str]:
    return [prefix + name for name in settings.main_branches for prefix in ("", "origin/", "refs/heads/")]
