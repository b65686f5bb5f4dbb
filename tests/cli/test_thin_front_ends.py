import ast
import subprocess
import sys
from pathlib import Path

import pytest

import bokgi

PACKAGE = Path(bokgi.__file__).parent
STORES = ("journal", "lake", "snapshot", "market", "market_of", "open_database")


def stores_reached(source):
    """The stores that the code takes from a desk. import-linter cannot see these, because they need no import."""
    attributes = (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Attribute))
    return [node.attr for node in attributes if node.attr in STORES and ast.unparse(node.value).endswith("desk")]


def test_the_guard_sees_a_planted_read():
    assert stores_reached("cli.desk.journal.dead_letters(); desk.lake") != []


@pytest.mark.parametrize("front_end", ["assistant", "cli", "web"])
def test_a_front_end_reaches_no_store(front_end):
    found = {path.name: stores_reached(path.read_text("utf-8")) for path in (PACKAGE / front_end).rglob("*.py")}
    assert {name: stores for name, stores in found.items() if stores} == {}


def modules_loaded_by(*arguments):
    script = "import sys\nfrom bokgi.__main__ import main\ntry: main()\nfinally: print(*sys.modules, file=sys.stderr)"
    done = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True, check=True)
    return set(done.stderr.split())


def test_a_command_loads_no_other_commands_module():
    loaded = {name for name in modules_loaded_by("backup", "--help") if name.startswith("bokgi.cli.")}
    assert loaded == {"bokgi.cli.main", "bokgi.cli.common", "bokgi.cli.backups"}


def test_the_help_loads_no_heavy_library():
    assert not modules_loaded_by("--help") & {"polars", "sqlalchemy", "pydantic", "litestar", "httpx", "mcp"}


def test_the_web_desk_loads_the_mcp_sdk_only_when_a_tool_is_called():
    script = "import sys, bokgi.web.site; print('mcp' in sys.modules)"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert done.stdout == "False\n"
