"""An action's form, made from its parameters."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Literal, get_args, get_origin

from msgspec.structs import replace

from bokgi.app.accounts import trading_books
from bokgi.domain.errors import BokgiError, RunStop
from bokgi.lib.records.following import daily_strategy, followed
from bokgi.lib.teams import team_files
from bokgi.lib.text.words import Words
from bokgi.web.actions import ACTIONS, Upload
from bokgi.web.request_context import RequestContext
from bokgi.web.widgets import Field, Form, Link, Widget, address

# By a parameter's name, as the commands use the same names throughout. Amounts stay text, for 500만.
INPUT_TYPES = {
    **dict.fromkeys(("date", "ex_date", "first", "last"), "date"),
    **dict.fromkeys(("stock", "new_stock"), "stock"),
    **dict.fromkeys(("order", "entry", "prescription", "letter", "confirmed", "replaces"), "hidden"),
    **dict.fromkeys(("formula", "where", "rank"), "formula"),
    "rules": "textarea",
}
# By a parameter's name, or for one action by both names. An optional field shows the first unless another is given.
CHOICES: dict[str, Callable[[RequestContext], Sequence[str]]] = {
    "account": lambda context: trading_books(context.desk),
    "strategy": lambda context: context.desk.strategies.names(),
    "discover_strategy": lambda context: sorted(
        context.desk.strategies.names_with_picks(), key=daily_strategy(context.desk).__ne__
    ),
    "unfollow_strategy": lambda context: [one.strategy for one in followed(context.desk).values()],
    "team": lambda context: list(team_files(context.desk.settings)),
}
# The page describes the one that was given, so its form must not send another.
FIXED_ONCE_GIVEN = {"follow_strategy", "unfollow_strategy"}


def field_label(action: str, name: str, words: Words) -> str:
    return words.text(f"label.{action}_{name}") or words(f"label.{name}")


def _field(action: str, parameter: inspect.Parameter, given: object, context: RequestContext) -> Field:
    words = context.words
    name = parameter.name
    kind = parameter.annotation
    is_required = parameter.default is parameter.empty
    value = given if given is not None or is_required else parameter.default
    field = Field(
        name,
        field_label(action, name, words),
        INPUT_TYPES.get(name, "text"),
        str(value or ""),
        required=is_required,
        # What is sent must be seen.
        folded=parameter.kind is parameter.KEYWORD_ONLY and given in (None, parameter.default),
    )
    if field.type == "hidden" or (given and f"{action}_{name}" in FIXED_ONCE_GIVEN):
        return replace(field, type="hidden")
    if kind is bool:
        return replace(field, type="checkbox", value="true" if field.value.lower() in ("true", "1") else "")
    if kind is Upload:
        return replace(field, type="file", value="")
    if get_origin(kind) is not Literal and name not in CHOICES:
        return field
    choices = get_args(kind) if get_origin(kind) is Literal else CHOICES.get(f"{action}_{name}", CHOICES[name])(context)
    if name == "account" and len(choices) == 1 and given in (None, *choices):
        return replace(field, type="hidden")
    options = [(choice, words.text(f"choice.{choice}") or choice) for choice in choices]
    if name != "account":
        return replace(field, options=[("", ""), *options] if is_required and not given else options)
    # Money must not go into an account that nobody chose.
    return replace(field, options=[("", ""), *options], value=str(given or ""), required=True, folded=False)


def action_form(context: RequestContext, name: str, fixed: Sequence[str] = (), /, **values: object) -> Form:
    """Returns the action's form, filled in with `values`. The fields named in `fixed` are sent without being shown."""
    words = context.words
    fields = [_field(name, one, values.get(one.name), context) for one in ACTIONS[name].parameters]
    shown = [replace(field, type="hidden") if field.name in fixed else field for field in fields]
    label = words(f"form.{name}_button" if words.text(f"form.{name}_button") else f"form.{name}")
    note = words(f"form.{name}_note") if words.text(f"form.{name}_note") else ""
    return Form(address("actions", name), label, shown, note=note)


def action_button(words: Words, name: str, label: str = "", /, *, quiet: bool = False, **values: object) -> Form:
    """Returns one button that does the action at once, with these values."""
    fields = [Field(field, "", "hidden", str(value)) for field, value in values.items() if value]
    return Form(address("actions", name), label or words(f"form.{name}"), fields, quiet=quiet)


def action_link(words: Words, name: str, label: str = "", /, **values: object) -> Link:
    """Returns a link to the action's own page, where its form is filled in with these values."""
    return Link(label or words(f"form.{name}"), "actions", name, **values)


def cause_of(error: BokgiError | RunStop, words: Words) -> str:
    return words.reason(error.reason) if isinstance(error, RunStop) else words.sentence(error.sentence)


def answered(form: Form, words: Words, answer: Callable[[], Sequence[Widget]]) -> list[Widget]:
    """Returns a form that only reads, followed by its answer. After a mistake, the form says why there is none."""
    try:
        return [form, *answer()]
    except (BokgiError, RunStop) as error:
        return [replace(form, problem=cause_of(error, words))]


def status_of(blocks: Sequence[Widget]) -> int:
    """Returns the HTTP status of a page with these blocks: 400 if a form among them has a problem."""
    return 400 if any(isinstance(block, Form) and block.problem for block in blocks) else 200


def typed_values(form: Mapping[str, object]) -> dict[str, str]:
    """Returns the form's text fields that are not blank, so that a blank one takes its default.

    A text of many lines is not trimmed, so that a mistake's line is the one on the screen.
    """
    texts = {name: value for name, value in form.items() if isinstance(value, str) and value.strip()}
    return {name: text if INPUT_TYPES.get(name) == "textarea" else text.strip() for name, text in texts.items()}
