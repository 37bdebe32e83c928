"""What the lines between a log's records mean for them: shape headers, verdicts and repeats."""

import re
from collections.abc import Callable

from hwassets.base.errors import BadRecord
from hwassets.base.readers import Notes
from hwassets.base.values import to_name
from hwassets.gemm.rows.records import FAILED_VERIFICATION, Context, Record, dtype_name

BEST_PREFIX = "The best kernel instance is:"
INTERLEAVED = "the output of two processes is mixed here, so the figures may be another kernel's"

REMARK = re.compile(
    rf"""
      (?P<shape>Shape\s+\d+:(?:\s+M=(?P<m>\d{{1,15}})\s+N=(?P<n>\d{{1,15}})\s+K=(?P<k>\d{{1,15}})(?=\s|$)
        (?:\s+dtype=(?P<dtype>\w{{1,32}}))?(?:\s+layout=(?P<layout>\w{{1,32}}))?)?)
    | Implementation:\s*(?P<op>\w{{1,64}})
    | GPU\ ID:\s*(?P<gpu>\d{{1,6}})\s*$
    | (?P<summary>Current\ kernel\ performance\ is:|{re.escape(BEST_PREFIX)})
    | For\ (?P<checked>\S{{1,1024}})\ Relative\ error
    | verification\ result\ is:\s*(?P<verdict>correct|fail)
    | Verification\ failed,\ skip\ kernel:\s*(?P<skipped>\S+)
    | (?P<launch>Launching\ kernel)
    | (?P<foreign>\ ms,\ [\d.e+-]{{1,32}}\ TFlops,)
    | (?P<table>x\d{{1,4}}x\d{{1,4}}[,;][\d.]{{1,20}}[,;])
    | (?P<profile>HSA\ Agents)
    """,
    re.VERBOSE | re.ASCII,
)


class Remarks:
    """Follows one process's output.

    With logging on, an executable prints a record, its verdict, and then the record again after a prefix. With
    logging off the verdict comes first, and a kernel that fails leaves no record at all.
    """

    def __init__(self, notes: Notes, add: Callable[[Record], None], spoil: Callable[[Record, str], None]) -> None:
        self.header = Context()
        self.shapes: dict[int, Context] = {}
        """Every shape's header, by its line."""
        self.shape_line = 0
        self._notes, self._add, self._spoil = notes, add, spoil
        self._last: Record | None = None
        self._logged: set[str] = set()
        self._awaits_verdict = self._verified_ahead = self._summary = False
        self._cut = self._cut_before_last = False
        self._checked: str | None = None
        self._failed: str | None = None
        self._nameless_failure: int | None = None

    def admit(self, record: Record) -> bool:
        """Takes note of a record. False if it repeats one that was already counted."""
        self.finish()
        identity = repr(record[1:])  # as text, since NaN is unequal to itself
        repeat = self._summary and identity in self._logged
        if self._summary:
            self._logged.clear()
        elif len(self._logged) < 2**16:
            self._logged.add(identity)
        if not repeat:
            self._last, self._awaits_verdict = record, not self._verified_ahead
            self._cut_before_last = self._cut
        self._summary = self._verified_ahead = self._cut = False
        self._checked = self._failed = None
        return not repeat

    def damage(self, line: int, message: str, headless: bool) -> None:
        self._notes.problem(line, message)
        if headless and self._cut_before_last and self._last:
            self._spoil(self._last, INTERLEAVED)
        self._cut = not headless
        self._summary = self._awaits_verdict = self._verified_ahead = False

    def finish(self) -> None:
        if self._nameless_failure is not None:
            self._notes.problem(self._nameless_failure, "a kernel failed verification, and the log does not say which")
            self._nameless_failure = None

    def hear(self, line: int, remark: re.Match[str]) -> None:
        kind = remark.lastgroup
        if kind in ("shape", "op", "gpu"):
            self._banner(line, remark)
        elif kind == "summary":
            self._summary = True
        elif kind == "checked":
            self._checked = remark["checked"]
        elif kind == "verdict":
            self._verdict(line, self._checked, passed=remark["verdict"] == "correct")
        elif kind == "skipped":
            self._nameless_failure = None
            if remark["skipped"] != self._failed:
                self._verdict(line, remark["skipped"], passed=False)
            self._failed = None
        elif kind == "launch":
            self._awaits_verdict = False
        elif kind == "profile":
            self._notes.warn("the rocminfo output in it is not read; save that as a file of its own")
        elif kind == "table":
            self._notes.problem(line, "a row of a CSV table inside a log; save the table as a file of its own")
        else:
            self._notes.problem(
                line, "a result of ckProfiler or a CK example inside a log; save it as a file of its own"
            )

    def _banner(self, line: int, remark: re.Match[str]) -> None:
        if remark["op"]:
            self.header = self.header._replace(op_type=remark["op"] if "gemm" in remark["op"] else None)
        elif remark["gpu"]:
            self.header = self.header._replace(gpu_index=int(remark["gpu"]))
        else:
            m, n, k = (int(size) if size else None for size in remark.group("m", "n", "k"))
            dtype = dtype_name(remark["dtype"], "dtype")
            self.header = self.header._replace(m=m, n=n, k=k, dtype=dtype, layout=remark["layout"])
            self.shape_line = line
            if m is not None:
                self.shapes[line] = self.header
            self._awaits_verdict = self._verified_ahead = self._cut = False
            self._logged.clear()

    def _verdict(self, line: int, name: str | None, passed: bool) -> None:
        last, self._checked = self._last, None
        if last and self._awaits_verdict and name in (None, last.kernel_name):
            self._awaits_verdict = False
            if not passed:
                self._spoil(last, FAILED_VERIFICATION)
                self._failed = last.kernel_name
        elif passed:
            self._verified_ahead = True
        elif name is None:
            self._nameless_failure = line
        else:
            self._failed = name
            try:
                self._add(Record(line, to_name(name, "the kernel's name"), Context(invalid_reason=FAILED_VERIFICATION)))
            except BadRecord as error:
                self._notes.problem(line, str(error))
