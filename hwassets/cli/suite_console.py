"""Prints what a suite's runs do: a line for each, and the end of the output of one that fails."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from hwassets.cli.console import Console
from hwassets.lab.lab import Lab
from hwassets.lab.storage.entries import Materialized
from hwassets.output.printing import counted, print_err, print_out

if TYPE_CHECKING:
    from hwassets.defs.suite_runs import Attempt

_SHOWN_LINES = 12


class SuiteConsole(Console):
    def __init__(self) -> None:
        super().__init__()
        self._output = ""

    @contextmanager
    def asset(self, name: str, n_partitions: int) -> Iterator[None]:
        with self._bar.shown(name, n_partitions):
            yield

    def working(self, message: str) -> None:
        self._bar.update(message)

    def printed(self, output: str) -> None:
        self._output = output

    def built(self, built: Materialized) -> None:
        """`attempted` tells of it."""

    def attempted(self, lab: Lab, attempt: "Attempt", number: int, total: int) -> str:
        """Prints how it went, and returns what to count it as."""
        built, output, self._output = attempt.built, self._output, ""
        which = " ".join(filter(None, (f"{number}/{total}", attempt.commit[:7], f"[{attempt.partition}]")))
        self._bar.update("", finished=1)
        if attempt.is_skipped and built and built.failed_in:
            self.failure(f"{which} has failed before, and --force tries it again: {built.note}")
            return "failed before"
        if attempt.is_skipped:
            return "measured before (--force measures again)"
        with self._bar.hidden():
            if built is None or built.failed_in:
                for line in output.splitlines()[-_SHOWN_LINES:]:
                    print_err(f"    {line}")
                return "failed"
            n_results = sum(source.rows for source in lab.state().sources_read(built))
            print_out("; ".join(filter(None, (f"{which}: {counted(n_results, 'result')}", built.note))))
        return "measured"
