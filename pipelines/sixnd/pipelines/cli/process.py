"""The entry point, and what only the owner of a process may do. It imports nothing slow, so that
a signal is handled from the first moment."""

import atexit
import gc
import os
import signal
import sys
import threading
from contextlib import suppress
from typing import Any, NoReturn

# After a signal, the time that tasks get to end. Whatever a kill can leave, the next run mends.
GRACE_SECONDS = 4.0


class _Ending:
    """Ctrl-C and pre-emption unwind the run, so that locks are released, but never for long."""

    def __init__(self) -> None:
        self.status = 0
        for number in (signal.SIGINT, signal.SIGTERM):
            if signal.getsignal(number) is not signal.SIG_IGN:  # as for a script's background job
                signal.signal(number, self._begin)
        sys.unraisablehook = self._swallowed

    def _begin(self, number: int, _: object) -> None:
        # Schedulers often signal twice, and the second must not break into the tidying up.
        if self.status:
            if number == signal.SIGINT:
                self._force()
            return
        self.status = 128 + number
        timer = threading.Timer(GRACE_SECONDS, self._force)
        timer.daemon = True
        timer.start()
        raise SystemExit(self.status)

    def _swallowed(self, unraisable: Any) -> None:
        """Python drops an exception that is raised in a callback, and importing runs many."""
        if self.status:
            self._force()
        sys.__unraisablehook__(unraisable)

    def _force(self) -> NoReturn:
        try:
            show_cursor = b"\x1b[?25h\n" if os.isatty(2) else b""
            os.write(2, show_cursor + b"stopped; the same command resumes\n")
        finally:
            os._exit(self.status)


def _tune() -> None:
    """Save start-up and exit time."""
    # No linear algebra is done, and OpenBLAS would start a spinning thread for each core.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Arrow's allocator hands pages back after a second, which is just before they are used again.
    os.environ.setdefault("MIMALLOC_PURGE_DELAY", "3000")
    # Imports make a few hundred thousand objects that live to the end: collecting them frees none.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    # Looking for plugins reads the metadata of every package that is installed.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")
    # A worker that comes back from native code should not wait 5 ms for its turn.
    sys.setswitchinterval(0.0005)


def _leave(status: list[object]) -> None:
    """End the process once the other exit handlers have run, and not take every module apart."""
    with suppress(OSError, ValueError, AttributeError):  # Python will say what cannot be written
        if status and isinstance(status[0], int):
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(status[0])


def main() -> NoReturn:
    """Run the command line and exit: 0, 2 for a user's mistake, 3 for a limit of --fail-if,
    130 on Ctrl-C, 143 on SIGTERM."""
    ending = _Ending()
    _tune()
    status: list[object] = []
    atexit.register(_leave, status)
    try:
        from sixnd.pipelines.cli import app

        app.main(sys.argv[1:])
    except BaseException as error:
        if not ending.status:
            status += [error.code] if isinstance(error, SystemExit) else []
            raise
    sys.exit(ending.status)  # native code may have turned the signal into any other error
