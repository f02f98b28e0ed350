"""Shows a job's progress on stderr: as a bar in a terminal or a notebook, else as plain lines."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich import progress as bars
from rich.console import Console

from labelsieve.schemas.common import Notice
from labelsieve.schemas.jobs import Progress

_LINE_SECONDS = 10

Show = Callable[[Progress | Notice], None]
"""Takes a job's progress, or a notice, such as why it has not started."""


@contextmanager
def progress_bar(*, shown: bool = True) -> Iterator[Show]:
    console = Console(stderr=True)
    if not shown:
        yield lambda _: None
    elif console.is_terminal or console.is_jupyter:
        columns = (
            bars.SpinnerColumn(),
            "{task.description}",
            bars.BarColumn(),
            "{task.fields[note]}",
        )
        with bars.Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
            task = bar.add_task("starting", total=1, note="")

            def move(now: Progress) -> None:
                done = min(now.fraction, 0.999)
                bar.update(task, description=now.stage, completed=done, note=_note(now))

            yield _with_reasons(move, lambda text: console.print(text, markup=False))
    else:
        yield _with_reasons(_Lines(), lambda text: print(text, file=sys.stderr, flush=True))


def _with_reasons(move: Callable[[Progress], None], say: Callable[[str], None]) -> Show:
    """Each notice is said once, on a line of its own."""
    said: set[str] = set()

    def show(now: Progress | Notice) -> None:
        if isinstance(now, Notice):
            if now.code not in said:
                said.add(now.code)
                say(now.message)
        else:
            move(now)

    return show


class _Lines:
    """A log gets a line when the stage changes, and every so often in between."""

    def __init__(self) -> None:
        self._stage, self._shown_at = "", 0.0

    def __call__(self, now: Progress) -> None:
        if now.stage in ("queued", "starting", "reading") and self._stage in ("", now.stage):
            # These pass in a moment, and a file that is refused should get its one message only.
            self._shown_at = self._shown_at or time.monotonic()
            if time.monotonic() - self._shown_at < _LINE_SECONDS:
                return
        if now.stage != self._stage or time.monotonic() - self._shown_at > _LINE_SECONDS:
            self._stage, self._shown_at = now.stage, time.monotonic()
            print(f"{now.stage} {_note(now)}".strip(), file=sys.stderr, flush=True)


def _note(now: Progress) -> str:
    if not now.fraction:
        return ""
    if now.seconds_left is None:
        return f"{now.fraction:.0%}"
    minutes, seconds = divmod(round(now.seconds_left), 60)
    return f"{now.fraction:.0%}, {minutes}:{seconds:02} left"
