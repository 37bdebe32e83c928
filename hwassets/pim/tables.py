"""The tables of PIM artifacts, and of what is worked out from them."""

from hwassets.base.tables import (
    CONFIG,
    DEVICE,
    LABELS,
    MATERIALIZATION_ID,
    MEASURED_AT,
    ORIGIN,
    OUT_OF_DATE,
    RUN_ID,
    SOURCE_ID,
    SOURCE_LINE,
    Column,
    Table,
    Type,
)

_CELL = (DEVICE, CONFIG)
_FROM = (ORIGIN, SOURCE_ID, MATERIALIZATION_ID)
_COMPILER = Column("compiler", Type.TEXT, "What made the artifact, where that is known. Ours is no measure of Raptor.")
_CORE = Column("core", Type.INT, "The core's number, from 0.")
_BITS = Column("element_bits", Type.INT, "The widest input element that it sets: 32 if native, 8 for pimsim-nn.")
_ARTIFACT = Column("artifact_id", Type.TEXT, "The artifact's source_id or materialization_id in `pim_artifacts`.")

PIM_ARTIFACTS = Table(
    "pim_artifacts",
    "One row per PIM artifact, imported or compiled here, with the verifier's verdict. Its config is its name.",
    (
        *_CELL,
        _COMPILER,
        Column("form", Type.TEXT, "pimb, json, single or pimcomp."),
        Column("n_cores", Type.INT, "Its cores."),
        Column("n_instructions", Type.INT, "Their instructions."),
        Column("n_crossbars", Type.INT, "Their crossbars; NULL for PIMCOMP's file, which does not say."),
        _BITS,
        Column("stages", Type.INT, "Its pipeline stages, if it was compiled here."),
        Column("verdict", Type.TEXT, "safe, race, deadlock, invalid or unproven."),
        Column("deadlock_free", Type.BOOL, "Whether no schedule deadlocks."),
        Column("race_free", Type.BOOL, "Whether no schedule races; NULL if that was not decided."),
        Column("shared_publications", Type.INT, "Stores that at least two other cores read."),
        Column("model_source_id", Type.TEXT, "The imported ONNX model that it was compiled from here."),
        MEASURED_AT,
        *_FROM,
        OUT_OF_DATE,
        Column("host_operators", Type.TEXT, "The model's last operators, such as Softmax, if the host runs them."),
        Column("caveat", Type.TEXT, "What runs on the host, and whether it outgrows the target's global memory."),
    ),
)
PIM_CORES = Table(
    "pim_cores",
    "One row per artifact and core, with its traffic in one pass.",
    (
        *_CELL,
        _CORE,
        Column("n_instructions", Type.INT, "Its instructions."),
        *(
            Column(f"{op}_bytes", Type.INT, f"What its {op} instructions move.", "bytes")
            for op in ("ld", "st", "send", "recv")
        ),
        _COMPILER,
        *_FROM,
    ),
)
PIM_OPCODES = Table(
    "pim_opcodes",
    "One row per artifact, core and opcode.",
    (
        *_CELL,
        _CORE,
        Column("opcode", Type.TEXT, "Its name."),
        Column("n_instructions", Type.INT, "Its instructions."),
        _COMPILER,
        *_FROM,
    ),
)
PIM_FINDINGS = Table(
    "pim_findings",
    "One row per artifact, kind of fault and pair of cores: the first such fault. Past 20 pairs, one row has the rest.",
    (
        *_CELL,
        Column("verdict", Type.TEXT, "What it makes the artifact; safe for a mere warning."),
        Column("kind", Type.TEXT, "Such as read_before_ready, overwrite_before_read, conflicting_stores or cycle."),
        Column("message", Type.TEXT, "The fault in words."),
        Column("count", Type.INT, "How many faults the row stands for."),
        Column("core", Type.INT, "The core that is early or stuck."),
        Column("pc", Type.INT, "Its instruction, from 0."),
        Column("other_core", Type.INT, "The core that it overtakes or waits for."),
        Column("other_pc", Type.INT, "That core's instruction."),
        Column("address", Type.INT, "The first byte that both use."),
        Column("bytes", Type.INT, "How many they share.", "bytes"),
        Column("iteration", Type.INT, "The core's iteration, while the other is in iteration 0."),
        _COMPILER,
        *_FROM,
    ),
)
PIM_PERIODIC = Table(
    "pim_periodic_reports",
    "One row per pipeline_periodic.json: a compiler's own estimate of its artifact's period.",
    (
        *_CELL,
        Column("period_ns", Type.FLOAT, "Its upper bound; NULL if a check failed.", "ns"),
        Column("agrees", Type.BOOL, "Whether every check passed; NULL if it is consistent, but came with no artifact."),
        Column("disagreement", Type.TEXT, "The checks that failed."),
        _COMPILER,
        *_FROM,
    ),
)
PIM_REPORTS = Table(
    "pim_reports",
    "One row per run of pimsim-nn. Its config is the artifact's name.",
    (
        *_CELL,
        Column("inst_file", Type.TEXT, "The artifact, as the simulator was given it."),
        Column("config_file", Type.TEXT, "The target."),
        Column("mode", Type.TEXT, "latency or throughput."),
        Column("status", Type.TEXT, "ok; or deadlock or failed, which have no figures."),
        Column("reason", Type.TEXT, "Why it is not ok."),
        Column("latency_ns", Type.FLOAT, "One pass's time, in latency mode.", "ns"),
        Column("period_ns", Type.FLOAT, "In throughput mode, the time over n_samples, with the filling.", "ns"),
        Column("n_samples", Type.INT, "The rounds of the slowest core. The period is known to one part in this many."),
        Column("energy_pj", Type.FLOAT, "For the pass, or for each sample.", "pJ"),
        Column("power_mw", Type.FLOAT, "The mean power.", "mW"),
        RUN_ID,
        MEASURED_AT,
        LABELS,
        ORIGIN,
        SOURCE_ID,
        SOURCE_LINE,
        Column("caveat", Type.TEXT, "Set if its samples are so few that the filling of the pipeline weighs on them."),
    ),
)
PIM_ESTIMATES = Table(
    "pim_estimates",
    "One row per architecture and artifact: our estimate of its speed, from its int8 export if it has one.",
    (
        *_CELL,
        Column("latency_ns", Type.FLOAT, "One pass's time.", "ns"),
        Column("energy_pj", Type.FLOAT, "One pass's energy.", "pJ"),
        Column("power_mw", Type.FLOAT, "Its mean power.", "mW"),
        Column("period_ns", Type.FLOAT, "A lower bound on steady_period_ns, as if nothing queued.", "ns"),
        Column("period_limit", Type.TEXT, "What sets that bound: dependencies, or global memory."),
        _BITS,
        Column("verdict", Type.TEXT, "The artifact's. The speed of one that is not safe is of little use."),
        Column("caveat", Type.TEXT, "What the estimate assumes or leaves out."),
        _COMPILER,
        _ARTIFACT,
        RUN_ID,
        MEASURED_AT,
        ORIGIN,
        MATERIALIZATION_ID,
        OUT_OF_DATE,
        LABELS,
        Column("steady_period_ns", Type.FLOAT, "The time between outputs once the pipeline is full.", "ns"),
        Column("steady_passes", Type.INT, "A run of this many passes and one of twice as many show that period."),
    ),
)
PIMSIM_RUNS = Table(
    "pimsim_runs",
    "One row per architecture and artifact: the figures of the lab's own pimsim-nn, beside our estimate.",
    (
        *_CELL,
        Column("latency_ns", Type.FLOAT, "One pass's time in the simulator.", "ns"),
        Column("estimated_latency_ns", Type.FLOAT, "Our estimate of it.", "ns"),
        Column("energy_pj", Type.FLOAT, "One pass's energy in the simulator.", "pJ"),
        Column("estimated_energy_pj", Type.FLOAT, "Our estimate of it.", "pJ"),
        Column("steady_period_ns", Type.FLOAT, "The time that each further pass adds in the simulator.", "ns"),
        Column("estimated_steady_period_ns", Type.FLOAT, "Our estimate of it.", "ns"),
        Column("largest_difference", Type.FLOAT, "The most that an estimate is off, as a share of the simulator's."),
        Column("agrees", Type.BOOL, "Whether the simulator finished, and that difference is at most 0.02."),
        Column("reason", Type.TEXT, "Why they do not agree, or why a figure is missing."),
        Column("caveat", Type.TEXT, "The estimate's."),
        _COMPILER,
        _ARTIFACT,
        MEASURED_AT,
        ORIGIN,
        MATERIALIZATION_ID,
        OUT_OF_DATE,
    ),
)
PIM_SIMULATIONS = Table(
    "pim_simulations",
    "One row per compiled artifact and schedule: its outputs against ONNX Runtime's. One row if none could be run.",
    (
        *_CELL,
        Column("schedule", Type.TEXT, "greedy, random-1, random-7 or stalled."),
        Column("passed", Type.BOOL, "Whether all are within 1e-3 plus 1e-5 of their size; NULL if unchecked."),
        Column("max_error", Type.FLOAT, "The largest difference."),
        Column("reason", Type.TEXT, "Why it did not pass, or a caveat."),
        Column("n_inputs", Type.INT, "The random inputs in the batch."),
        Column("simulator", Type.TEXT, "hwassets, or the outside one."),
        _COMPILER,
        _ARTIFACT,
        ORIGIN,
        MATERIALIZATION_ID,
        OUT_OF_DATE,
    ),
)
ARTIFACT_TABLES = (PIM_ARTIFACTS, PIM_CORES, PIM_OPCODES, PIM_FINDINGS, PIM_PERIODIC)
