"""The options that commands share, and their two ways of answering."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import msgspec
import typer
from msgspec import Struct

from bokgi.domain.errors import BadInput, BokgiError, RunStop
from bokgi.lib.reports.render.document import Block, Document, Section
from bokgi.lib.reports.render.json_text import encode_json

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID

    from bokgi.lib.desk import Desk
    from bokgi.lib.text.words import Words
    from bokgi_contracts.brief.results import Brief
    from bokgi_contracts.core.runs import Judge
    from bokgi_contracts.plan.results import Plan
    from bokgi_contracts.retro.results import Retro


class Language(StrEnum):
    en = "en"
    ko = "ko"


class JudgeMode(StrEnum):
    rules = "rules"
    hybrid = "hybrid"
    llm = "llm"


JUDGE_HELP = (
    "hybrid: the model takes the close and the final calls; llm: every call. "
    "By default hybrid if a model is set up, else rules."
)
DATE_HELP = "A session, as 2026-05-26, 20260526 or 2026.5.26. By default, the latest finished one."
DateArgument = Annotated[str | None, typer.Argument(metavar="[DATE]", help=DATE_HELP, show_default=False)]
STOCK_HELP = "A code, a name or a Yahoo symbol."
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, for programs.")]
Lang = Annotated[Language | None, typer.Option(help="The language. By default BOKGI_LANG, or English.")]
StrategyName = Annotated[str, typer.Option(help="A name from `bokgi strategies`.")]
JudgedBy = Annotated[JudgeMode | None, typer.Option(help=JUDGE_HELP, show_default=False)]
Fresh = Annotated[bool, typer.Option("--fresh", help="Ask the model again, and show where it has changed its mind.")]
Offline = Annotated[bool, typer.Option("--offline", help="Fetch nothing: use the lake as it is.")]
IgnoreMacro = Annotated[bool, typer.Option("--ignore-macro", help="Run the stock gates whatever D1 says. No entry.")]


def print_json(value: object, *, numeric_money: bool = False) -> None:
    """Prints the value as indented JSON."""
    sys.stdout.buffer.write(msgspec.json.format(encode_json(value, numeric_money=numeric_money)) + b"\n")
    sys.stdout.flush()


def print_note(text: str) -> None:
    """Prints a line for the person on stderr, where it cannot spoil the JSON."""
    print(f"bokgi: {text}", file=sys.stderr)


def judge_named(mode: JudgeMode | None) -> "Judge | None":
    """Returns the --judge option as the contracts spell it, or None if it was left out."""
    return mode.value if mode else None


def _language_before_settings(lang: Language | None) -> str:
    """Returns the language for an error that comes before the settings are known to be sound."""
    return lang or ("ko" if os.environ.get("BOKGI_LANG") == "ko" else "en")


def misplaced_options(context: typer.Context, lang: Language | None) -> typer.BadParameter:
    """Returns the usage error for options typed before a subcommand."""
    error = BadInput("error.options_misplaced", command=context.invoked_subcommand)
    return typer.BadParameter(error.worded(_language_before_settings(lang)))


class Command(Struct, frozen=True):
    """What a running command has: the desk, the user's language, and its way of answering."""

    desk: "Desk"
    words: "Words"
    as_json: bool

    @property
    def is_demo(self) -> bool:
        from bokgi.app.status import is_demo

        return is_demo(self.desk)

    def answer(self, value: object, document: Document, *, numeric_money: bool = False) -> None:
        """Prints the value with --json, and otherwise the document."""
        if self.as_json:
            print_json(value, numeric_money=numeric_money)
        else:
            self.show(document)

    def answer_written(
        self, result: "Brief | Plan | Retro", document: Document, *, numeric_money: bool = False
    ) -> None:
        """Prints a run's report and where its files are, and exits 1 unless it was written."""
        self.answer(self.words.fill_phrases(result), document, numeric_money=numeric_money)
        if not self.as_json:
            self.print_report_paths(result.reports)
        elif result.message:
            print_note(self.words.phrase(result.message))
        if result.status != "WRITTEN":
            raise typer.Exit(1)

    def show(self, document: Document) -> None:
        """Prints the document for a person."""
        from bokgi.lib.reports.render.terminal import print_document

        print_document(document)

    def page(self, title: str, blocks: Sequence[Block] = (), *, demo: bool = False) -> Document:
        """Returns a document of one section. With `demo` it has the banner that says the data is invented."""
        sections = [Section("", blocks)] if blocks else []
        return Document(self.words.language, "", title, sections, self.words.demo_banner(demo))

    def print_report_paths(self, paths: Sequence[str]) -> None:
        """Prints the paths of this language's report files, plainly: a wrapped path cannot be clicked or pasted."""
        print("", *filter(self.words.is_own_report, paths), sep="\n")


@contextmanager
def working(task: str) -> Iterator[None]:
    """Shows a spinner on stderr, where that is a terminal."""
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console

    with Console(stderr=True).status(task):
        yield


@contextmanager
def progress_bars(desk: "Desk") -> Iterator[None]:
    """Shows the desk's tasks as bars on a terminal, and elsewhere as a line when each begins.

    Nothing is loaded until there is a task.
    """
    bars: dict[str, TaskID] = {}
    announced: set[str] = set()
    display: Progress | None = None

    def show(task: str, share: float) -> None:
        nonlocal display
        if not sys.stderr.isatty():
            if task not in announced:
                announced.add(task)
                print_note(f"working on {task}")
            return
        if display is None:
            from rich.console import Console
            from rich.progress import Progress, TimeElapsedColumn

            columns = (*Progress.get_default_columns()[:3], TimeElapsedColumn())
            display = Progress(*columns, console=Console(stderr=True), transient=True)
            display.start()
        if task not in bars:
            bars[task] = display.add_task(task, total=1)
        display.update(bars[task], completed=share)

    desk.progress = show
    try:
        yield
    finally:
        if display:
            display.stop()


@contextmanager
def command(as_json: bool = False, lang: Language | None = None, *, restoring: bool = False) -> Iterator[Command]:
    """Opens the desk for one command, and turns every expected failure into a message and an exit code.

    Only with `restoring` does it open a home whose restore was cut short.
    """
    from bokgi.lib.desk import Desk
    from bokgi.lib.settings import load_settings
    from bokgi.lib.store.files import explain_os_error
    from bokgi.lib.store.home import require_finished_restore
    from bokgi.lib.text.words import Words

    def fail(message: str, code: int, **more: str) -> typer.Exit:
        print_note(message)
        if as_json:
            print_json({"error": message, **more})
        return typer.Exit(code)

    language = _language_before_settings(lang)
    try:
        settings = load_settings()
        if not restoring:
            require_finished_restore(settings.home)
        words = Words(lang or settings.lang)
        try:
            with closing(Desk(settings)) as desk:
                yield Command(desk, words, as_json)
        except RunStop as stop:
            raise fail(words.reason(stop.reason), 1, status=stop.status) from stop
    except BokgiError as error:
        raise fail(error.worded(language), error.exit_code) from error
    except BrokenPipeError:
        raise
    except OSError as error:
        raise fail(explain_os_error(error), 1) from error
