"""The table of GEMM results."""

from hwassets.base.tables import (
    CONFIG,
    DEVICE,
    LABELS,
    MEASURED_AT,
    ORIGIN,
    RUN_ID,
    SOURCE_ID,
    SOURCE_LINE,
    Column,
    Table,
    Type,
)

CANONICAL = (
    Column("op_type", Type.TEXT, "The operation, such as gemm_universal, and what changes its work, such as _sparse."),
    Column("dtype", Type.TEXT, "The type in which the elements are multiplied; usually that of A and B."),
    Column("layout", Type.TEXT, "A letter each for A, B and C: r is row-major, c is column-major."),
    Column("arch", Type.TEXT, "The gfx target: the file's, else the device's; never a default.", from_device=True),
    Column(
        "kernel_name",
        Type.TEXT,
        "The kernel. Its name or its file gives the columns from tile_m to vec_c, if any.",
        names_subject=True,
    ),
    Column("m", Type.INT, "Rows of A and C."),
    Column("n", Type.INT, "Columns of B and C."),
    Column("k", Type.INT, "Columns of A and rows of B."),
    Column("split_k", Type.INT, "The number of parts that K is split into."),
    Column("measured_tflops", Type.FLOAT, "Throughput as printed; NULL if not finite or all figures are 0.", "TFLOPS"),
    Column("latency_ms", Type.FLOAT, "Time as printed. Logs show 0.00 under 5 µs: compute with time_ms.", "ms"),
    Column("bandwidth_gb_s", Type.FLOAT, "Bandwidth as printed, which the tool derives from matrix sizes.", "GB/s"),
    Column("is_valid", Type.BOOL, "Whether the row is a usable measurement."),
    *(Column(f"tile_{axis}", Type.INT, f"The block tile along {axis.upper()}.") for axis in "mnk"),
    *(Column(f"warp_{axis}", Type.INT, f"Warps in a block along {axis.upper()}.") for axis in "mnk"),
    *(Column(f"warp_tile_{axis}", Type.INT, f"The warp tile along {axis.upper()}.") for axis in "mnk"),
    Column("pipeline", Type.TEXT, "The kernel's pipeline, such as compv3."),
    Column("scheduler", Type.TEXT, "The kernel's scheduler, such as intrawave."),
    Column("epilogue", Type.TEXT, "The kernel's epilogue, such as cshuffle."),
    *(Column(f"pad_{axis}", Type.BOOL, f"Whether the kernel pads {axis.upper()}.") for axis in "mnk"),
    Column("persistent", Type.BOOL, "Whether the kernel is persistent; NULL where its name does not say."),
    RUN_ID,
)
"""Composable Kernel's 30 columns, in its order."""

GEMM_RUNS = Table(
    "gemm_runs",
    "One row per timed run of a GEMM kernel on a shape, valid or not.",
    (
        *CANONICAL,
        *(Column(f"vec_{x}", Type.INT, f"The vector width of {x.upper()}; 0 if not fixed.") for x in "abc"),
        Column("time_ms", Type.FLOAT, "The best time that the printed figures give; NULL if invalid.", "ms"),
        Column("time_from", Type.TEXT, "The figure that gave time_ms: latency, tflops or bandwidth."),
        Column("time_rel_error", Type.FLOAT, "The most that rounding in the file can have moved time_ms.", "fraction"),
        Column("refined_tflops", Type.FLOAT, "Throughput at time_ms, which the marts rank by.", "TFLOPS"),
        Column("bytes_moved", Type.INT, "The size of A, B and C together, where their types are known.", "bytes"),
        Column("invalid_reason", Type.TEXT, "Why is_valid is false."),
        Column("caveat", Type.TEXT, "A reason to doubt a valid row."),
        Column("variant", Type.TEXT, "What else tells runs of one kernel apart, such as a stream-K mode or strides."),
        Column(
            "library", Type.TEXT, "Whose kernel it is, such as hipblaslt or cutlass; NULL in CK Tile's own formats."
        ),
        Column("error_ratio", Type.FLOAT, "The share of outputs that aiter found outside its tolerance.", "fraction"),
        Column("gpu_index", Type.INT, "Which of the host's GPUs ran it, where the file says."),
        Column("rocm_version", Type.TEXT, "The ROCm version, where the file says."),
        DEVICE,
        CONFIG,
        MEASURED_AT,
        ORIGIN,
        LABELS,
        SOURCE_ID,
        SOURCE_LINE,
        Column("batch_count", Type.INT, "The products in a batched GEMM, and part of its shape; NULL for any other."),
        Column("is_winner", Type.BOOL, "Whether it is all that a tuner kept for its shape; NULL if not from a tuner."),
        Column("parameters", Type.TEXT_MAP, "A plain table's other columns, or what else a tool says of the kernel."),
        Column("work", Type.TEXT, "What it computes, in words that all tools share: plain, or such as bias_to_fp32."),
    ),
)

EMPTY_SHAPES = Table(
    "gemm_empty_shapes",
    "One row per shape that a log announces and has no record for.",
    (
        *(column for column in GEMM_RUNS.columns if column.name in ("op_type", "dtype", "layout", "m", "n", "k")),
        *(DEVICE, RUN_ID, MEASURED_AT, SOURCE_ID, SOURCE_LINE),
    ),
    aside=True,
)
