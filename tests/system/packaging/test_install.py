"""The package as a user installs it. To stay offline, its libraries are borrowed from this environment."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest
from mcp import StdioServerParameters

from bokgi.assistant.toolbox import TOOLS
from tests.assistant.support import connected, without_reports
from tests.support.servers import ROOT
from tests.support.tools import require


def run(*command, cwd):
    env = {name: value for name, value in os.environ.items() if not name.startswith(("GIT_", "PYTHONPATH"))}
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


def wheel(folder):
    run(sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", folder, cwd=ROOT)
    return next(folder.glob("*.whl"))


def git_url(folder):
    """A repository of the working tree, so that the test sees what is about to be committed."""
    git = require("git")
    for name in ("services", "contracts"):
        shutil.copytree(ROOT / name, folder / name)
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    author = ("-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false")
    for step in (("init",), ("add", "."), (*author, "commit", "--message", "Snapshot")):
        run(git, *step, cwd=folder)
    return f"git+{folder.as_uri()}"


def install(source, tmp_path):
    """Returns a new environment that has the package."""
    target = tmp_path / "venv"
    venv.create(target, symlinks=True)
    python = target / "bin/python"
    # Python reads no .pth file in a folder added this way, so the checkout's own install stays out of sight.
    (next(target.glob("lib/*/site-packages")) / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    offline = ("--offline", "--no-cache", "--no-deps", "--no-build-isolation")
    run(require("uv"), "pip", "install", *offline, "--python", python, source(tmp_path / "source"), cwd=tmp_path)
    return target


@pytest.mark.slow
@pytest.mark.parametrize("source", [wheel, git_url])
def test_demo_works_installed_outside_the_checkout(source, tmp_path):
    target = install(source, tmp_path)
    python = target / "bin/python"
    script = "import bokgi, bokgi_contracts; print(bokgi.__file__); print(bokgi_contracts.__file__)"
    places = run(python, "-c", script, cwd=tmp_path).splitlines()
    assert [Path(place).is_relative_to(target) for place in places] == [True, True]
    result = json.loads(run(target / "bin/bokgi", "demo", "--json", cwd=tmp_path))
    assert (result["status"], result["demo"]) == ("SELECTED", True)
    assert ["DEMO" in Path(path).read_text("utf-8") for path in result["reports"] if path.endswith("html")] == [
        True
    ] * 2


@pytest.mark.slow
def test_an_mcp_client_gets_the_command_lines_json_from_the_installed_wheel(real_desk, tmp_path):
    program = install(wheel, tmp_path) / "bin/bokgi"
    settings = {name: os.environ[name] for name in ("BOKGI_HOME", "BOKGI_OFFLINE")}
    server = StdioServerParameters(command=str(program), args=["mcp"], env=settings, cwd=tmp_path)

    def printed(command):
        return json.loads(run(program, *command.split(), "--json", cwd=tmp_path))

    with connected(server) as assistant:
        assert list(assistant.tools()) == list(TOOLS)
        why = assistant.whole("why", stock="삼성전자", date="2026-05-26")
        assert why == printed("why 삼성전자 2026-05-26")
        assert (why["code"], why["stopped_at"]) == ("005930", "D4")
        assert assistant.whole("discovery", date="2026-05-26") == printed("discover 2026-05-26")
        assert "pbr" in {field["name"] for field in assistant.whole("fields")["fields"]}
        factor = assistant.whole("factor", formula="-pbr", first="2024-01-02")
        assert without_reports(factor) == without_reports(printed("factor -pbr --from 2024-01-02"))
        assert factor["rank_ic"]["n"] > 250
