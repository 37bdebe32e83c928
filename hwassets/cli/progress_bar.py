"""The progress bar of one asset's builds, which is drawn only on a terminal."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from hwassets.base.text import printable

if TYPE_CHECKING:
    from rich.progress import Progress


class ProgressBar:
    def __init__(self) -> None:
        self._bar: Progress | None = None

    @contextmanager
    def shown(self, name: str, total: int) -> Iterator[None]:
        if not sys.stderr.isatty():
            yield
            return
        from rich import console, progress, table

        doing = table.Column(ratio=1, no_wrap=True, overflow="ellipsis")
        columns = (
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(24),
            progress.MofNCompleteColumn(),
            progress.TextColumn("{task.fields[doing]}", markup=False, table_column=doing),
        )
        # No thread redraws it, since that would disturb a measurement.
        options = {"auto_refresh": False, "transient": True, "expand": True, "redirect_stdout": False}
        self._bar = progress.Progress(*columns, console=console.Console(stderr=True), **options)  # type: ignore[arg-type]
        self._bar.add_task(name, total=total, doing="")
        try:
            with self._bar:
                yield
        finally:
            self._bar = None

    def update(self, doing: str, finished: int = 0) -> None:
        if self._bar:
            self._bar.update(self._bar.task_ids[0], advance=finished, doing=printable(doing), refresh=True)

    @contextmanager
    def hidden(self) -> Iterator[None]:
        """Makes room for a line that is printed in the block."""
        if self._bar:
            self._bar.stop()
        yield
        if self._bar:
            self._bar.start()
