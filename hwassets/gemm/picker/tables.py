"""The tables of the picker, its scores and the shortlist."""

from hwassets.base.tables import CONFIG, DEVICE, MATERIALIZATION_ID, ORIGIN, OUT_OF_DATE, Column, Table, Type
from hwassets.gemm.tables import GEMM_RUNS

_COLUMN = {column.name: column for column in GEMM_RUNS.columns}
_SHAPE = tuple(_COLUMN[name] for name in ("m", "n", "k", "batch_count"))
_KERNEL = (Column("kernel_name", Type.TEXT, "The kernel."), _COLUMN["split_k"], _COLUMN["variant"])
_METHOD = Column("method", Type.TEXT, "What picks: picker, best_fixed_kernel or nearest_shape.")


def _table(name: str, description: str, *columns: Column) -> Table:
    return Table(name, description, (DEVICE, CONFIG, *columns, ORIGIN, MATERIALIZATION_ID, OUT_OF_DATE))


def _fraction(name: str, meaning: str) -> Column:
    return Column(name, Type.FLOAT, meaning, "fraction")


PICKER = _table(
    "gemm_picker",
    "One row per trained kernel picker. Its model is in exports/gemm_picker/DEVICE/CONFIG.",
    *(_COLUMN[name] for name in ("dtype", "layout")),
    Column("n_shapes", Type.INT, "The shapes that it learned from: those with at least two valid results."),
    Column("n_kernels", Type.INT, "The kernels that it knows."),
    Column("n_results", Type.INT, "The results that it learned from."),
    Column("compute_units", Type.INT, "The device's compute units; NULL if unknown, and it then cannot count waves."),
    Column("seed", Type.INT, "The seed of its training."),
    Column("trained_on", Type.TEXT, "The least reliable origin among its results."),
    Column("version", Type.TEXT, "The version of its features. A release with another must train it again."),
    Column("sha256", Type.TEXT, "The hash of the file in the store that `hwassets cktile pick` reads."),
)
SCORES = _table(
    "gemm_picker_scores",
    "One row per method of picking a kernel, scored on held-out shapes. Efficiency is TFLOPS over the shape's best.",
    _METHOD,
    Column("n_shapes", Type.INT, "The shapes, each held out once."),
    _fraction("mean_efficiency", "The mean efficiency of the first pick."),
    _fraction("p10_efficiency", "Its tenth percentile."),
    _fraction("min_efficiency", "Its minimum."),
    _fraction("top3_efficiency", "The mean efficiency of the best of the first three picks."),
    _fraction("top5_efficiency", "The mean efficiency of the best of the first five picks."),
    _fraction("picker_gain", "The picker's mean efficiency less this baseline's; NULL for the picker."),
    _fraction("picker_gain_error", "The standard error of that, over the shapes."),
)
HELD_OUT_PICKS = _table(
    "gemm_held_out_picks",
    "One row per method and shape: the pick that was made while the shape was held out.",
    _METHOD,
    *_SHAPE,
    Column("fold", Type.INT, "The shape's fold, from 0 to 4."),
    *_KERNEL,
    _fraction("efficiency", "The pick's TFLOPS over the shape's best."),
    _fraction("top3", "That of the best of the first three picks."),
    _fraction("top5", "That of the best of the first five picks."),
)
SHORTLIST = _table(
    "gemm_shortlist",
    "One row per kernel on the list that covers the shapes best. The first K rows are the list for any smaller K.",
    Column("rank", Type.INT, "The order in which it joined the list, from 1."),
    *_KERNEL,
    Column("n_shapes", Type.INT, "The shapes for which it is the best of the whole list."),
    _fraction("coverage", "The weighted mean efficiency of each shape's best kernel up to this rank."),
    _fraction("held_out_coverage", "The same, where each shape is judged by a list chosen without its fold."),
    _fraction("held_out_p10", "The tenth percentile of that."),
)
SHORTLIST_SHAPES = _table(
    "gemm_shortlist_shapes",
    "One row per shape, with its best kernel on the shortlist. The kernel is NULL if none is known to run it.",
    *_SHAPE,
    *_KERNEL,
    Column("rank", Type.INT, "The kernel's rank in `gemm_shortlist`."),
    _fraction("efficiency", "The kernel's TFLOPS over the shape's best."),
    Column("weight", Type.FLOAT, "The shape's count in the user's list, else 1."),
    Column("nearest_shape", Type.TEXT, "The measured shape that stands in for it; NULL if it was measured itself."),
)
