"""The `bokgi` program: it tunes the interpreter and the libraries before they load, and runs the command."""

import atexit
import gc
import os

CORES_AN_ARENA = 4


def main() -> None:
    # Imports make many long-lived objects. By default they are scanned over and over, and again at exit.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    # A backtest pays to fault in each page that polars takes anew. So its allocator keeps freed memory for longer
    # than half a second, and its threads share a few arenas, in which one can reuse what another has freed.
    arenas = max((os.cpu_count() or 1) // CORES_AN_ARENA, 1)
    os.environ.setdefault("_RJEM_MALLOC_CONF", f"dirty_decay_ms:3000,narenas:{arenas}")
    # numpy's threads spin for a tenth of a second after it loads, and our matrices are too small to need them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Otherwise pydantic reads the metadata of every installed package.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "true")

    from bokgi.cli.main import app

    app(prog_name="bokgi")


if __name__ == "__main__":
    main()
