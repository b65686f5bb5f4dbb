"""review and postmortem."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from bokgi.app.parsing import optional_past_date
from bokgi.cli.account_options import Date, InAccount, book_named
from bokgi.cli.common import AsJson, Command, Fresh, JudgeMode, Lang, command, judge_named, working
from bokgi.cli.research import Judge

if TYPE_CHECKING:
    from bokgi.app.reviews import Reviewer
    from bokgi_contracts.core.phrases import Phrase
    from bokgi_contracts.study.reviews import Postmortem, Review

Stock = Annotated[str | None, typer.Argument(help="A code, a name or a symbol. By default, all.")]


def _open_reviewer(
    cli: Command, kind: str, date: str | None, judge: JudgeMode | None, fresh: bool, account: str | None
) -> "Reviewer":
    from bokgi.app.reviews import Reviewer

    return Reviewer(cli.desk, kind, optional_past_date(date, cli.desk), judge_named(judge), fresh, book_named(account))


def _show_findings(cli: Command, reviewer: "Reviewer", found: "Sequence[Review[Phrase] | Postmortem[Phrase]]") -> None:
    from bokgi.cli.views.reviews import looking_back_page
    from bokgi.lib.text.words import Words

    in_words = [Words(cli.words.language, item.currency).fill_phrases(item) for item in found]
    value = {"date": reviewer.day, f"{reviewer.kind}s": in_words, "spend": reviewer.spend}
    page = looking_back_page(reviewer.kind, reviewer.day, in_words, reviewer.spend, cli.words, demo=cli.is_demo)
    cli.answer(value, page, numeric_money=True)


def review(
    stock: Stock = None,
    date: Date = None,
    judge: Judge = None,
    fresh: Fresh = False,
    account: InAccount = None,
    lang: Lang = None,
    as_json: AsJson = False,
) -> None:
    """Hold each holding against the reasons for which it was bought, and give its action."""
    with command(as_json, lang) as cli:
        with working("review"):
            reviewer = _open_reviewer(cli, "review", date, judge, fresh, account)
            found = reviewer.reviews(stock)
        _show_findings(cli, reviewer, found)
        if any(item.action is None for item in found):
            raise typer.Exit(1)


def postmortem(
    stock: Stock = None,
    date: Date = None,
    judge: Judge = None,
    fresh: Fresh = False,
    account: InAccount = None,
    lang: Lang = None,
    as_json: AsJson = False,
) -> None:
    """Go over each closed trade: its result in R, who was right, the plan, and a lesson for memory."""
    with command(as_json, lang) as cli:
        with working("postmortem"):
            reviewer = _open_reviewer(cli, "postmortem", date, judge, fresh, account)
            found = reviewer.postmortems(stock)
        _show_findings(cli, reviewer, found)
