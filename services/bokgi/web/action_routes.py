"""The routes of each action: its form's page, the form's target, and its operation in the API."""

import asyncio
import inspect
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, cast

import msgspec
from litestar import Response, get, post
from litestar.datastructures import UploadFile
from litestar.handlers import HTTPRouteHandler
from litestar.params import JSONBody
from msgspec.structs import asdict, replace

from bokgi.domain.errors import BadInput, BokgiError, RunStop
from bokgi.lib.reports.render.document import Paragraph
from bokgi.web.actions import Action, Done, Preview, Upload
from bokgi.web.errors import status_and_cause
from bokgi.web.forms import action_form, field_label, typed_values
from bokgi.web.request_context import MENU, Context, Page, RequestContext
from bokgi.web.widgets import Panel, Widget


@dataclass(frozen=True)
class Answer:
    """What was done, as a sentence, and what it made."""

    message: str
    result: Any


def _form_page(
    context: RequestContext, action: Action, typed: Mapping[str, str], status: int = 200, **outcome: Any
) -> Page:
    """Returns the page of the action's form, with what was typed and any `problem` or `outcome`."""
    values = {one.name: typed[one.name] for one in action.parameters if one.name in typed}
    # Only the button under a preview confirms it.
    values.pop("confirmed", None)
    form = replace(action_form(context, action.name, (), **values), **outcome)
    about: list[Widget] = list(action.about(context, values)) if action.about and not outcome else []
    return context.page(action.place, context.words(f"form.{action.name}"), [Panel("", [*about, form])], status=status)


def _values_of(action: Action, given: Mapping[str, object], context: RequestContext) -> dict[str, Any]:
    """Returns the form's values in their types. Raises BadInput if one is missing or cannot be."""
    for one in action.parameters:
        if one.default is one.empty and one.name not in given:
            raise BadInput("error.web_field_missing", label=field_label(action.name, one.name, context.words))
    known = {one.name: given[one.name] for one in action.parameters if one.name in given}
    try:
        return asdict(msgspec.convert(known, action.values, strict=False))
    except msgspec.ValidationError as error:
        raise BadInput("error.web_wrong_form", cause=error) from None


def _perform(action: Action, values: Mapping[str, Any], context: RequestContext) -> Done | Preview:
    # PostgreSQL's text holds no NUL.
    if any(isinstance(value, str) and "\0" in value for value in values.values()):
        raise BadInput("error.web_wrong_form", cause="NUL")
    return action.perform(context, **values)


def _submit(
    action: Action, typed: Mapping[str, str], files: Mapping[str, Upload], context: RequestContext
) -> Response[Any]:
    """Does the action, unless this very form has been sent before. A mistake returns the form, and says why."""
    once = typed.get("once", "")
    if context.is_person and not context.access.spend("form", once):
        return context.redirect(Done(context.words("web.already_sent"), MENU[action.place]))
    try:
        outcome = _perform(action, _values_of(action, {**typed, **files}, context), context)
    except (BokgiError, RunStop) as error:
        context.access.renew_form(once)
        status, cause = status_and_cause(error, context.words)
        return _form_page(context, action, typed, status, problem=cause)
    if isinstance(outcome, Preview):
        context.access.renew_form(once)
        return _form_page(context, action, typed, outcome=[Paragraph(outcome.message), *outcome.blocks])
    return context.redirect(outcome)


def form_routes(action: Action) -> list[HTTPRouteHandler]:
    """Returns the routes that show the action's form, filled in from the query, and that take it."""

    def show(context: Context) -> Page:
        return _form_page(context, action, typed_values(dict(context.request.query_params.multi_items())))

    async def submit(context: Context) -> Response[Any]:
        form = dict((await context.request.form()).multi_items())
        uploads = {name: file for name, file in form.items() if isinstance(file, UploadFile) and file.filename}
        files = {name: Upload(file.filename, await file.read()) for name, file in uploads.items()}
        return await asyncio.to_thread(_submit, action, typed_values(form), files, context)

    path = f"/actions/{action.name}"
    return [
        get(path, sync_to_thread=True)(show),
        post(path, request_max_body_size=action.body_bytes, status_code=200)(submit),
    ]


def api_route(action: Action) -> HTTPRouteHandler:
    """Returns the action's operation in the API, which its docstring describes."""

    def operation(context: Context, data: Any) -> Response[Answer]:
        outcome = _perform(action, asdict(data), context)
        background = outcome.background if isinstance(outcome, Done) else None
        return Response(Answer(outcome.message, outcome.result), background=background)

    operation.__name__ = action.name
    operation.__doc__ = inspect.getdoc(action.perform)
    operation.__annotations__["data"] = cast("Any", JSONBody)[action.values]
    path = f"/actions/{action.name}"
    return post(path, request_max_body_size=action.body_bytes, status_code=200, sync_to_thread=True)(operation)
