"""The strategies with their records, and editing, backtesting and measuring them."""

from typing import Literal

from litestar import get
from msgspec.structs import replace

from bokgi.app.backtests import backtest_names, parse_capital, run_backtests, saved_name
from bokgi.app.heavy_jobs import heavy_job
from bokgi.app.parsing import optional_span
from bokgi.app.runs import NotFound
from bokgi.app.strategy_editing import StrategyText, check_rules, name_for_copy, read_strategy_text, save_strategy_text
from bokgi.app.views.strategies import measured_lines, strategy_card
from bokgi.domain.errors import BadInput
from bokgi.lab import records
from bokgi.lab.backtest import BacktestRequest
from bokgi.lab.listing import ListedStrategy, list_strategies
from bokgi.lib.records.following import followed
from bokgi.lib.reports.discovery.records import grade_sentence
from bokgi.lib.reports.render.document import Bullets, Notice, Paragraph
from bokgi.lib.store.strategy_files import MAX_FILE_BYTES, SHIPPED
from bokgi.lib.text.words import Words
from bokgi.web.actions import BODY_BYTES, Done, action
from bokgi.web.forms import action_form, action_link, cause_of
from bokgi.web.pages.lab.following import following_panel
from bokgi.web.pages.lab.shared import glossary_panels, result_label, tabs, whole_number
from bokgi.web.request_context import Context, Page, Part, RequestContext, Text
from bokgi.web.widgets import Buttons, Form, Link, Panel, Pending, Widget, address

# A browser sends a line's end as the six bytes %0D%0A.
FORM_BYTES = 6 * MAX_FILE_BYTES + BODY_BYTES


def _followed_names(context: RequestContext) -> list[str]:
    try:
        return [one.strategy for one in followed(context.desk).values()]
    except BadInput:
        # The settings name a strategy whose file is wrong, and it is mended from these pages.
        return []


def _follow_links(entry: ListedStrategy, is_followed: bool, words: Words) -> list[Form | Link]:
    if is_followed:
        return [action_link(words, "unfollow", strategy=entry.name)]
    return [] if entry.error else [action_link(words, "follow", words("web.lab_follow"), strategy=entry.name)]


def _summary(entry: ListedStrategy, is_followed: bool, words: Words) -> Widget:
    """Returns a strategy's card with its description and grade alone, and what can be done with it."""
    card = replace(strategy_card(entry, words), title=Link(entry.name, "lab", "strategies", entry.name))
    buttons: list[Form | Link] = []
    if not entry.error:
        lines = (entry.about.get(words.language), grade_sentence(entry.backtest, words))
        card = replace(card, lines=list(filter(None, lines)))
        buttons.append(action_link(words, "backtest", strategy=entry.name))
    buttons.append(Link(words("web.lab_edit"), "lab", "strategies", entry.name, "rules"))
    return Pending(card, [*buttons, *_follow_links(entry, is_followed, words)])


def _results_panel(names: list[str], words: Words) -> Panel:
    links = [Link(result_label(name, words), "backtests", name) for name in names]
    return Panel(words("web.lab_saved_results"), [Bullets(links)] if links else [], folded=True)


@get("/backtests", sync_to_thread=True)
def strategies_page(context: Context) -> Page:
    words = context.words
    names = _followed_names(context)
    cards = [_summary(entry, entry.name in names, words) for entry in list_strategies(context.desk, words)]
    panels = [
        tabs(words, "strategies"),
        following_panel(context) if names else Panel("", [Paragraph(words("web.lab_none_followed"))]),
        Panel(words("lab.strategies"), [*cards, Buttons([action_link(words, "measure")])]),
        _results_panel(backtest_names(context.desk), words),
    ]
    return context.page("lab", words("web.lab"), panels)


def _listed(context: RequestContext, name: str) -> ListedStrategy:
    for entry in list_strategies(context.desk, context.words):
        if entry.name == name:
            return entry
    raise NotFound("error.lab_no_strategy", name=name)


@get("/lab/strategies/{name:str}", sync_to_thread=True)
def strategy_page(context: Context, name: Part) -> Page:
    words = context.words
    entry = _listed(context, name)
    buttons: list[Form | Link] = [Link(words("web.lab_edit"), "lab", "strategies", name, "rules")]
    buttons += _follow_links(entry, name in _followed_names(context), words)
    if entry.kind == "portfolio":
        buttons.append(Link(words("web.lab_portfolio"), "lab", "portfolio", strategy=name))
    testing = [] if entry.error else [action_form(context, "backtest", ["strategy"], strategy=name)]
    panels = [
        tabs(words, "strategies"),
        Panel("", [Notice(words("lab.drafts", names=name))] if entry.draft else []),
        Panel("", [Pending(strategy_card(entry, words), buttons)]),
        Panel(words("form.backtest"), testing),
        _results_panel([saved for saved in backtest_names(context.desk) if saved.startswith(f"{name}.")], words),
    ]
    return context.page("lab", words("web.lab_strategy", name=name), panels)


@get("/lab/strategies/{name:str}/rules", sync_to_thread=True)
def editor_page(context: Context, name: Part) -> Page:
    words = context.words
    desk = context.desk
    text = read_strategy_text(_listed(context, name).name, desk)
    blocks: list[Widget] = []
    if name in SHIPPED:
        blocks.append(Paragraph(words("web.lab_copying", name=name)))
        # Or the server would measure the copy at once, on all the history.
        draft = f"draft = true\n\n{text.rules}"
        form = action_form(context, "save_strategy", name=name_for_copy(name, desk), rules=draft)
    else:
        form = action_form(context, "save_strategy", name=name, rules=text.rules, replaces=text.version)
        if name in _followed_names(context):
            blocks.append(Notice(words("web.lab_editing_followed")))
    try:
        check_rules(text.rules)
    except BadInput as error:
        form = replace(form, problem=cause_of(error, words))
    panels = [tabs(words, "strategies"), Panel("", [*blocks, form]), *glossary_panels(words)]
    return context.page("lab", words("web.lab_rules_of", name=name), panels)


@action("lab", body_bytes=FORM_BYTES)
def save_strategy(context: RequestContext, name: str, rules: str, replaces: str | None = None) -> Done:
    """Saves a strategy of the user's own, as TOML of at most 64 KB. Nothing is written unless it is valid.

    To change one that exists, `replaces` has to be the `version` that was read.
    """
    saved = save_strategy_text(name, rules, replaces, context.desk)
    return Done(context.words("web.lab_strategy_saved", name=name), address("lab", "strategies", name), saved)


@action("lab", "backtest")
def backtest(
    context: RequestContext,
    strategy: str,
    *,
    first: str | None = None,
    last: str | None = None,
    capital: str = "1,000,000,000",
    costs: Literal["krx", "simple"] = "krx",
    placebos: str | None = None,
    walk_forward: bool = False,
    reveal: bool = False,
) -> Done:
    """Backtests a strategy, which counts as a trial, and answers with the saved result's name when it is done.

    A new strategy stops short of the history's latest fifth, unless `reveal` or a date asks for it.
    """
    count = whole_number(placebos, "--placebos") if placebos else None
    span = optional_span(first, last)
    request = BacktestRequest([strategy], *span, walk_forward, costs, parse_capital(capital), reveal, count)
    with heavy_job():
        [result] = run_backtests(request, context.desk, context.words.language)
    name = saved_name(result.reports)
    return Done(context.words("web.lab_backtested", name=strategy), address("backtests", name), {"name": name})


@action("lab", "measure")
def measure(context: RequestContext) -> Done:
    """Measures every strategy's and signal's record. For new rules, that is a trial and a look at what is held back."""
    with heavy_job():
        measured = records.measure(context.desk)
    return Done(" ".join(measured_lines(measured, context.words)), address("backtests"), measured)


@get("/rules", sync_to_thread=True)
def strategy_rules(context: Context, strategy: Text = None) -> StrategyText:
    """A strategy's file as text, by default v6's, with the version to give when saving over it."""
    return read_strategy_text(strategy or SHIPPED[0], context.desk)


PAGES = [strategies_page, strategy_page, editor_page]
OPERATIONS = [strategy_rules]
