"""What the benchmarks run on: imported homes, and the peer in an environment of its own."""

import os
import shutil
import sys
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from benchmarks.harness import Job, progress, run

BOKGI = Path(sys.executable).with_name("bokgi")
# No timed command writes to these.
LINKED = ("lake", "cache")


@dataclass
class Workspace:
    market: Path
    peers: Path
    peer_venv: Path
    scratch: Path
    """Empty at the start, so that no home was written by an older version."""
    soak_runs: int

    @cached_property
    def imported_home(self) -> Path:
        """Returns a home with the real market imported."""
        progress("Importing the market")
        home = self.scratch / "imported"
        run(Job("bokgi import", [BOKGI, "import", self.market], {"BOKGI_HOME": str(home)}))
        return home

    def longer_home(self, times: int) -> Path:
        """Returns a home whose history is this many times as long."""
        home = shutil.copytree(self.imported_home, self.scratch / f"history-{times}x")
        for copy in range(1, times):
            progress(f"Importing older copy {copy} of {times - 1}")
            older = self.older_copy(copy)
            run(Job("bokgi import", [BOKGI, "import", older, "--no-measure"], {"BOKGI_HOME": str(home)}))
        return home

    def older_copy(self, spans_back: int) -> Path:
        """Returns a folder with the market as if it had been so many of its spans earlier."""
        folder = self.scratch / f"older-{spans_back}"
        if not folder.exists():
            arguments = ("older", self.market, folder, str(spans_back))
            run(Job("older copy", [sys.executable, "-m", "benchmarks.history", *arguments]))
        return folder

    def wider_home(self, times: int) -> Path:
        """Returns a home with this many times the stocks."""
        home = shutil.copytree(self.imported_home, self.scratch / f"stocks-{times}x")
        progress(f"Importing {times - 1} more copies of every stock")
        twins = self.scratch / "twins"
        run(Job("twins", [sys.executable, "-m", "benchmarks.twins", self.market, twins, str(times - 1)]))
        for part in sorted(twins.iterdir()):
            run(Job("bokgi import", [BOKGI, "import", part, "--no-measure"], {"BOKGI_HOME": str(home)}))
        run(Job("bokgi measure", [BOKGI, "measure"], {"BOKGI_HOME": str(home)}))
        return home

    def bokgi(self, name: str, imported: Path, *arguments: str) -> Job:
        """Returns the job that runs a bokgi command on a copy of an imported home.

        Each sample starts from the home as the import left it: no runs and no reports.
        """
        home = self.scratch / "home"

        def start_afresh() -> None:
            shutil.rmtree(home, ignore_errors=True)
            shutil.copytree(imported, home, ignore=shutil.ignore_patterns(*LINKED))
            for name in LINKED:
                (home / name).symlink_to(imported / name)
            # Or the command's first flush of the journal would wait for this copy of it to reach the disk.
            os.sync()

        return Job(name, [BOKGI, *arguments], {"BOKGI_HOME": str(home), "BOKGI_OFFLINE": "1"}, start_afresh)

    def vectorbt(self, work: str) -> Job:
        """Returns the job in which the peer does this work, "screen" or "backtest"."""
        # numba caches beside the script, and the peers' folder may be read-only.
        script = shutil.copyfile(self.peers / "peer_vectorbt.py", self.scratch / "peer_vectorbt.py")
        return Job(f"vectorbt {work}", [self._peer_python, script, work, self.market])

    @cached_property
    def _peer_python(self) -> Path:
        """Returns the peer's interpreter, installing its environment if need be."""
        python = self.peer_venv / "bin" / "python"
        if not any(self.peer_venv.glob("lib/*/site-packages/vectorbt")):
            progress("Installing the peer")
            run(Job("uv venv", ["uv", "venv", "--allow-existing", "-p", sys.executable, self.peer_venv]))
            requirements = self.peers / "requirements-vectorbt.txt"
            run(Job("uv pip", ["uv", "pip", "install", "--compile-bytecode", "-p", python, "-r", requirements]))
        return python
