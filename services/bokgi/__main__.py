"""The `bokgi` program: it tunes the interpreter and the libraries before they load, and runs the command."""

import atexit
import gc
import os
import sys
from contextlib import suppress

CORES_AN_ARENA = 4


def main() -> None:
    status: object = None
    # Registered before any library loads, so that it runs after their exit handlers, and after the threads have ended.
    atexit.register(lambda: _leave(status))
    _tune()
    from bokgi.cli.main import app

    try:
        app(prog_name="bokgi")
    except SystemExit as ending:
        status = ending.code
        raise


def _tune() -> None:
    """Changes the defaults that suit a short process badly. The user's own variables win."""
    # Imports make many long-lived objects, which by default are scanned over and over. A day's commands keep about
    # 200,000, so they end before the first collection.
    gc.set_threshold(300_000)
    # A backtest pays to fault in each page that polars takes anew. So its allocator keeps freed memory for longer
    # than half a second, and its threads share a few arenas, in which one can reuse what another has freed.
    arenas = max((os.cpu_count() or 1) // CORES_AN_ARENA, 1)
    os.environ.setdefault("_RJEM_MALLOC_CONF", f"dirty_decay_ms:3000,narenas:{arenas}")
    # numpy's threads spin for a tenth of a second after it loads, and our matrices are too small to need them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Otherwise pydantic reads the metadata of every installed package.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "true")


def _leave(status: object) -> None:
    """Ends the process with the command's status, without freeing its objects one by one.

    After a crash, or if the output cannot be written, Python ends as usual and reports it.
    """
    if isinstance(status, int):
        with suppress(OSError, ValueError):
            for stream in filter(None, (sys.stdout, sys.stderr)):
                stream.flush()
            os._exit(status)


if __name__ == "__main__":
    main()
