"""The commands in the docs' `sh` blocks work: each page's are run in order, offline, in a home of their own.

A comment such as `<!-- clock: 2026-06-15T20:30 -->` in a page sets the time of the examples after it.
"""

import re
import shlex
import shutil
from contextlib import closing
from dataclasses import dataclass
from itertools import groupby

import polars as pl
import pytest
import typer
from typer.main import get_command
from typer.testing import CliRunner

from bokgi.cli.main import app
from tests.docs.market import example_market
from tests.docs.pages import PAGES, page_name
from tests.support.markets import desk_at, load

DEFAULT_CLOCK = "2026-06-30T20:30"
CLOCK_OR_BLOCK = re.compile(r"<!-- clock: (\S+) -->|^```sh\n(.*?)^```", re.DOTALL | re.MULTILINE)
# A TOML example whose first line is a comment with its path in the home.
HOME_FILE = re.compile(r"^```toml\n# ([\w/]+\.toml)\n(.*?)^```", re.DOTALL | re.MULTILINE)
# The examples' other variables hold placeholder keys and addresses, which nothing may call.
APPLIED_VARIABLES = ("BOKGI_HOME", "BOKGI_CLOCK", "BOKGI_LANG")
# Commands that are parsed and not run, by how they begin.
ONLY_PARSED = {
    "serve": "runs until it is stopped",
    "demo --serve": "runs until it is stopped",
    "trigger": "needs the services",
    "deadletters retry": "needs a message that a service gave up on",
    "sync": "needs the vendors",
    "broker": "needs an account at KIS",
    "notify test": "needs Telegram or Slack",
    "replay --from 2025-07-01": "replays a whole year",
}


@dataclass(frozen=True)
class Example:
    arguments: list[str]
    variables: dict[str, str]

    def __str__(self):
        return " ".join(self.arguments)


def simple_commands(block):
    """Yields the words of each command in a block, whether it has a line to itself or is joined to others."""
    for line in block.replace("\\\n", " ").splitlines():
        words = shlex.split(line, comments=True)
        for is_operator, command in groupby(words, lambda word: word in ("&&", "&", "|", ";")):
            if not is_operator:
                yield list(command)


def examples(text):
    """Yields a page's `bokgi` commands in order, each with the variables that the page has set for it."""
    exported = {"BOKGI_CLOCK": DEFAULT_CLOCK}
    for clock, block in CLOCK_OR_BLOCK.findall(text):
        if clock:
            exported["BOKGI_CLOCK"] = clock
        for words in simple_commands(block):
            assignments = [word.split("=", 1) for word in words if "=" in word]
            variables = {name: value for name, value in assignments if name in APPLIED_VARIABLES}
            if words[0] == "export":
                exported |= variables
            elif "bokgi" in words:
                yield Example(words[words.index("bokgi") + 1 :], exported | variables)


def parse(arguments):
    """Parses a command line as `bokgi` does, without running it. Raises a usage error if it is wrong."""
    command = get_command(app)
    remaining = list(arguments)
    while remaining and hasattr(command, "list_commands") and not remaining[0].startswith("-"):
        _, command, remaining = command.resolve_command(typer.Context(command), remaining)
    command.make_context("bokgi", remaining)


def run(example):
    done = CliRunner().invoke(app, example.arguments, env=example.variables, catch_exceptions=False)
    assert done.exit_code == 0, f"bokgi {example}\n{done.output}"


PAGES_WITH_EXAMPLES = [page for page in PAGES if any(examples(page.read_text("utf-8")))]


@pytest.mark.parametrize("page", PAGES_WITH_EXAMPLES, ids=page_name)
def test_the_examples_parse(page):
    for example in examples(page.read_text("utf-8")):
        if "--help" not in example.arguments:
            parse(example.arguments)


@pytest.mark.parametrize("line", ["discovr", "serve --scedule", "notify tset", "deadletters retry"])
def test_a_wrong_example_does_not_parse(line):
    with pytest.raises(Exception, match=r"No such|Missing"):
        parse(line.split())


def test_examples_are_found_with_their_variables():
    page = "<!-- clock: noon -->\n```sh\nexport BOKGI_LANG=ko KEY=x\nbokgi a && BOKGI_HOME=h bokgi b 'c d' & # e\n```"
    variables = {"BOKGI_CLOCK": "noon", "BOKGI_LANG": "ko"}
    assert list(examples(page)) == [Example(["a"], variables), Example(["b", "c d"], variables | {"BOKGI_HOME": "h"})]


@pytest.fixture(scope="module")
def market_home(tmp_path_factory):
    """A home with the examples' market in its lake, as a sync would leave it."""
    home = tmp_path_factory.mktemp("examples")
    with closing(desk_at(home)) as desk:
        load(desk, example_market())
    return home


def write_user_files(folder):
    """Writes the files that the examples take to be the reader's own."""
    bar = {"code": "005930", "date": "2021-01-04", "open": 100, "high": 110, "low": 90, "close": 105, "volume": 1_000}
    pl.DataFrame([bar]).write_excel(folder / "my_bars.xlsx")
    holding = {"종목명": "삼성전자", "보유수량": 10, "평균단가": 190_000, "매수일": "2026-03-04"}
    pl.DataFrame([holding]).write_excel(folder / "잔고.xlsx")
    (folder / "거래내역.csv").write_text("거래일자,구분,거래금액\n2026-03-04,입금,1000000\n", "utf-8")
    (folder / "관심종목.csv").write_text("종목코드\n'005930\n", "utf-8")


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES_WITH_EXAMPLES, ids=page_name)
def test_the_examples_succeed(page, market_home, tmp_path, monkeypatch):
    text = page.read_text("utf-8")
    home = shutil.copytree(market_home, tmp_path / "home")
    shutil.copytree(market_home, tmp_path / "bokgi-trial")
    for name, content in HOME_FILE.findall(text):
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(content, "utf-8")
    write_user_files(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    for example in examples(text):
        if not str(example).startswith(tuple(ONLY_PARSED)):
            run(example)
