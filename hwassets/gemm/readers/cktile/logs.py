"""Reads CK Tile logs: the streaming log, an executable's raw output, and what `collect_additional.sh` leaves."""

import re
from collections.abc import Iterator

import numpy as np

from hwassets.base import text
from hwassets.base.content import Content
from hwassets.base.readers import Batch, Notes, Reader
from hwassets.gemm.readers.cktile.log_framing import Framer, Frames
from hwassets.gemm.readers.cktile.log_lines import Assembler
from hwassets.gemm.readers.cktile.log_remarks import BEST_PREFIX, REMARK, Remarks
from hwassets.gemm.readers.log_formats import tools_in
from hwassets.gemm.rows.batches import BATCH_ROWS, Ids, RowBuilder, Rows, distinct_pairs
from hwassets.gemm.rows.records import Context, Record
from hwassets.gemm.tables import EMPTY_SHAPES, GEMM_RUNS

_SIGNS = re.compile(rb'"perf_result"|Shape +\d+: +M=\d|Verification failed, skip kernel|"name": "gemm_')
# mpirun, torchrun, srun and pdsh mix the lines of their processes, and tag each line with whose it is.
_RANK = re.compile(
    r"""
    (?:\[?[\d/-]{0,10}[T\ ]?\d\d:\d\d:\d\d[\d.,:+Z-]*\]?\s+)?
    (\[(?:\d{1,5},)?(?:rank|default|Rank\ |rank\ )?\d{1,5}\] | \ *\d{1,5}:\  | [Rr]ank\ ?\d{1,5}\b
     | [A-Za-z][\w.-]{0,62}\d(?::\ |\ +\|))
    """,
    re.VERBOSE,
)


class _Process:
    """The output of one rank."""

    def __init__(self, log: "_Log") -> None:
        self._log = log
        self.remarks = Remarks(log.notes, self._keep, log.spoil)
        self.assembler = Assembler(self._assembled, self.remarks.damage)

    @property
    def header(self) -> Context:
        launcher = self._log.processes[""]
        return self.remarks.header if self is launcher else self.remarks.header.over(launcher.header)

    def _assembled(self, record: Record) -> None:
        shape = record.context.over(self.header)[:3]
        if None in shape and shape != (None, None, None):
            self.remarks.damage(record.line, "the record lacks m, n or k", False)
        elif self.remarks.admit(record):
            self._keep(record)

    def _keep(self, record: Record) -> None:
        self._log.answer(self)
        self._log.loose.append(record._replace(context=record.context.over(self.header)))


class _Log:
    """Hands untouched records to the framer and all other text to the process that printed it, in order."""

    def __init__(self, builder: RowBuilder, notes: Notes) -> None:
        self.notes = notes
        self.loose: list[Record] = []
        self._answered: set[int] = set()
        self.processes = {"": _Process(self)}
        self._speaking = self.processes[""]
        self._builder, self._framer = builder, Framer(builder)
        self._headers: Ids[Context] = Ids()
        self._spoiled: dict[int, tuple[int, str]] = {}
        self._line = 1
        self._other_tools: set[str] = set()

    def read(self, block: bytes) -> Rows:
        frames = self._framer.frame(block)
        rows, done = frames.rows, 0
        keep, headers = np.ones(len(rows), np.bool_), np.empty(len(rows), np.int32)
        lines = np.concatenate([[0], np.cumsum(rows["line"])])
        for first, stop in _runs(frames):
            self._read_lines(block[done : frames.starts[first]])
            self._speaking.assembler.abandon()
            rows["line"][first:stop] = lines[first:stop] + (self._line - lines[first])
            headers[first:stop] = self._headers[self._speaking.header]
            self.answer(self._speaking)
            self._line += int(lines[stop] - lines[first])
            done = int(frames.ends[stop - 1])
            # Remarks reach only the records next to them, but for the best of several, which is repeated.
            everyone = block.find(BEST_PREFIX.encode(), done, done + 200) >= 0
            for index in range(first, stop) if everyone else sorted({first, stop - 1}):
                keep[index] = self._speaking.remarks.admit(self._unpack(rows, index))
        self._read_lines(block[done:])
        pairs, which = distinct_pairs(rows["context"], headers)
        contexts = self._builder.contexts
        rows["context"] = np.array([contexts[contexts.seen[c].over(self._headers.seen[h])] for c, h in pairs])[which]
        rows = np.concatenate([rows if keep.all() else rows[keep], self._builder.pack(self.loose)])
        self.loose.clear()
        return rows

    def finish(self) -> None:
        for process in self.processes.values():
            process.assembler.abandon()
            process.remarks.finish()

    def answer(self, process: _Process) -> None:
        """Notes that the current shape has a record. Its header may have come from the process or its launcher."""
        self._answered.update((process.remarks.shape_line, self.processes[""].remarks.shape_line))

    def empty_shapes(self) -> Iterator[dict[str, object]]:
        known = ("op_type", "dtype", "layout", "m", "n", "k")
        headers = {line: header for one in self.processes.values() for line, header in one.remarks.shapes.items()}
        for line in sorted(headers.keys() - self._answered):
            yield {name: getattr(headers[line], name) for name in known} | {"source_line": line}

    def spoil(self, record: Record, reason: str) -> None:
        self._spoiled[record.line] = self._builder.kernels[record.kernel_name], reason

    def batch(self, blocks: list[Rows]) -> Batch:
        rows, contexts = np.concatenate(blocks), self._builder.contexts
        if (np.diff(rows["line"]) < 0).any():
            rows = rows.take(np.argsort(rows["line"], kind="stable"))
        for index in np.flatnonzero(np.isin(rows["line"], list(self._spoiled))):
            kernel, reason = self._spoiled[rows["line"][index]]
            if rows["kernel"][index] == kernel:
                rows["context"][index] = contexts[contexts.seen[rows["context"][index]]._replace(invalid_reason=reason)]
        return GEMM_RUNS, self._builder.build(rows)

    def _unpack(self, rows: Rows, index: int) -> Record:
        line, kernel, context, *figures = rows[index].item()
        return Record(line, self._builder.kernels.seen[kernel], self._builder.contexts.seen[context], *figures)

    def _read_lines(self, piece: bytes) -> None:
        for tool in set(tools_in(piece)) - self._other_tools:
            self._other_tools.add(tool)
            self.notes.problem(None, f"it also holds output of {tool}, which is left out; give that a file of its own")
        lines = piece.decode(errors="replace").split("\n")
        for number, line in enumerate(lines, self._line):
            if not line:
                continue
            rank = _RANK.match(line)
            tag = rank[1] if rank else ""
            # A number never seen before, in the middle of a record, is a clock or a counter and not a rank.
            if tag in self.processes or not (self._speaking.assembler.is_open and ('"' in line or "}" in line)):
                self._speaking = self.processes.get(tag) or self.processes.setdefault(tag, _Process(self))
            process = self._speaking
            if text.is_unreadable(line):
                process.assembler.abandon()
                self.notes.problem(number, text.UNREADABLE_LINE)
                continue
            remarks = list(REMARK.finditer(line)) if not line.lstrip().startswith('"') else []
            if remarks and remarks[-1].lastgroup in ("shape", "summary"):
                process.assembler.abandon()
            for remark in remarks:
                process.remarks.hear(number, remark)
            process.assembler.feed(number, line)
        self._line += len(lines) - 1


def _runs(frames: Frames) -> list[tuple[int, int]]:
    """The index ranges of records that follow each other with nothing between."""
    breaks = (1 + np.flatnonzero(frames.starts[1:] != frames.ends[:-1])).tolist()
    return list(zip([0, *breaks], [*breaks, len(frames.rows)], strict=True)) if len(frames.rows) else []


def _recognise(content: Content) -> bool:
    if not content.is_text:
        return False
    # A build's output can stand before the first result, so the head alone does not rule a file out.
    return bool(_SIGNS.search(content.text_head.encode())) or any(
        b'"perf_result"' in block for block in content.text_blocks()
    )


def _read(content: Content, notes: Notes) -> Iterator[Batch]:
    builder = RowBuilder()
    log, waiting = _Log(builder, notes), []
    for block in content.text_blocks():
        if len(rows := log.read(block)):
            waiting.append(rows)
        if sum(map(len, waiting[:-1])) >= BATCH_ROWS:  # the last block stays, as a verdict on it may follow
            yield log.batch(waiting[:-1])
            del waiting[:-1]
    log.finish()
    if waiting:
        yield log.batch(waiting)
    yield EMPTY_SHAPES.batch(log.empty_shapes())
    builder.summarise(notes)


LOG = Reader("cktile_log", 3, (GEMM_RUNS, EMPTY_SHAPES), _recognise, _read)
