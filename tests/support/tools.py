"""Programs that some tests need, and what happens where they are missing."""

import os
import shutil
from pathlib import Path

import pytest

# Where .ci/run installs what Debian lacks.
TOOLS = Path(__file__).parents[2] / ".tools"


def find(*names):
    """The path of the first of these programs on PATH or where Debian keeps servers, else None."""
    postgres = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    installed = [TOOLS / name / "bin" for name in ("seaweedfs", "llama")]
    folders = os.pathsep.join([os.environ.get("PATH", os.defpath), "/usr/sbin", *map(str, (*postgres, *installed))])
    return next(filter(None, (shutil.which(name, path=folders) for name in names)), None)


def missing(reason):
    """Skips the test, except under CI, where a skip would pass for a check that never ran."""
    if os.environ.get("CI", "").lower() not in ("", "0", "false"):
        pytest.fail(f"{reason}, and CI may not skip this test", pytrace=False)
    pytest.skip(reason)


def require(tool, *other_names):
    return find(tool, *other_names) or missing(f"{tool} is not installed")
