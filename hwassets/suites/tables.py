"""The tables of suites' runs, and of bisections."""

from hwassets.base.tables import CONFIG, DEVICE, LABELS, MATERIALIZATION_ID, Column, Table, Type

_SUITE = Column("suite", Type.TEXT, "The suite's name in hwassets.toml.")
_CHANGE_ID = Column("change_id", Type.TEXT, "The finding, as in `changes`.")

SUITE_RUNS = Table(
    "suite_runs",
    "One row per time that a suite was run on a device, with one config and at one commit.",
    (
        DEVICE,
        CONFIG,
        _SUITE,
        Column("commit", Type.TEXT, "The full hash; NULL for a suite with no repository."),
        Column("run", Type.TEXT, "The `run_id` of its results."),
        Column("n_results", Type.INT, "The rows that were read from its output."),
        Column("failed_in", Type.TEXT, "build, run, results, or job if the host was at fault; NULL if it succeeded."),
        Column("failure", Type.TEXT, "Why it failed."),
        Column("output", Type.TEXT, "The end of what the failed command printed, with secrets masked."),
        Column("measured_at", Type.TIME, "When it started.", "UTC"),
        LABELS,
        MATERIALIZATION_ID,
    ),
)

BISECTIONS = Table(
    "bisections",
    "One row per verdict of `hwassets bisect`. A finding shows its latest.",
    (
        _CHANGE_ID,
        DEVICE,
        CONFIG,
        _SUITE,
        Column("subject", Type.TEXT, "The series that was measured: the finding's largest change."),
        Column("metric", Type.TEXT, "Its metric."),
        Column("kind", Type.TEXT, "What the finding was then: step, drift, or run if it had not lasted yet."),
        Column("cause", Type.TEXT, "code, environment, noise or unknown."),
        Column("commit", Type.TEXT, "The commit that made the change, if the cause is code."),
        Column("last_good", Type.TEXT, "The last commit that is known to be good."),
        Column("first_bad", Type.TEXT, "The first that is known or was reported to be bad."),
        Column("changed_labels", Type.TEXT_MAP, "How the last good run's labels differ today, each as `old -> new`."),
        Column("verdict", Type.TEXT, "All that in words."),
        Column("n_builds", Type.INT, "How many commits it checked out and built."),
        Column("measured_at", Type.TIME, "When it ended.", "UTC"),
        LABELS,
        MATERIALIZATION_ID,
    ),
)

BISECTION_STEPS = Table(
    "bisection_steps",
    "One row per comparison that a bisection made: its evidence.",
    (
        _CHANGE_ID,
        DEVICE,
        CONFIG,
        Column("step", Type.INT, "Its place in the bisection, from 1."),
        Column("base", Type.TEXT, "The commit that it was measured in turns with."),
        Column("commit", Type.TEXT, "The commit that was judged."),
        Column("outcome", Type.TEXT, "changed, unchanged, unclear, or skipped if it did not build or run."),
        Column("failure", Type.TEXT, "Why it was skipped."),
        Column("n_pairs", Type.INT, "How often both were run."),
        Column("base_value", Type.FLOAT, "The base's level, in `unit`."),
        Column("value", Type.FLOAT, "The commit's."),
        Column("unit", Type.TEXT, "The series' unit."),
        Column("ratio", Type.FLOAT, "The commit's value over the base's."),
        Column("ratio_low", Type.FLOAT, "The lower end of its 99% interval."),
        Column("ratio_high", Type.FLOAT, "The upper end."),
        MATERIALIZATION_ID,
    ),
)
