"""Progress on standard error."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from . import _core


@contextmanager
def show_progress(is_enabled: bool) -> Iterator[Callable[[bytes, bool], None]]:
    """Yields a function that takes a line, and whether that line must stay on the screen."""
    # A log file gets a line now and then; a terminal or a notebook, one line that is rewritten.
    rewrites = is_enabled and (sys.stderr.isatty() or "ipykernel" in sys.modules)
    due = time.monotonic() + 0.5
    width = 0

    def show(line: bytes, is_kept: bool) -> None:
        nonlocal due, width
        if not is_enabled or (time.monotonic() < due and not is_kept):
            return
        due = time.monotonic() + (0.2 if rewrites else 5)
        text = line.decode(errors="replace")
        print("\r" * rewrites + text.ljust(width), end="\n" * (is_kept or not rewrites), file=sys.stderr, flush=True)
        width = len(text) if rewrites and not is_kept else 0

    try:
        yield show
    finally:
        if width > 0:
            print("\r" + " " * width, end="\r", file=sys.stderr, flush=True)


@contextmanager
def running(*, threads: int | None = None, cache: bool = True, progress: bool = True) -> Iterator[_core.Running]:
    if threads is not None and not 1 <= threads <= 1024:
        raise _core.InputError(f"threads cannot be {threads}. Give a whole number from 1 to 1024, or None.")
    with show_progress(progress) as show:
        yield _core.Running(threads or 0, cache, show)
