"""Reading a strategy file, with errors that name the key and the choices; and the variants of its grid."""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache, reduce
from itertools import product
from typing import Any, TypeVar, get_args

from pydantic import ValidationError

from bokgi.domain.errors import BadInput, Sentence, did_you_mean, sentence
from bokgi.domain.parsing import InvalidValue, parse_toml
from bokgi.domain.strategy import Portfolio, Rules, Section, Strategy

MAX_VARIANTS = 1_000
ENTRIES = ("value_area", "moving_average")
VARIABLE_SECTIONS = ("universe", "gates", "score", "trade", "sizing")
Changes = dict[str, Any]
R = TypeVar("R", bound=Rules)


@lru_cache(maxsize=64)
def parse_rules(text: str) -> Strategy | Portfolio:
    """Returns the strategy, of either kind, in a file's text. Raises BadInput, naming the key, if it is wrong."""
    try:
        fields = parse_toml(text)
    except ValueError as error:
        raise BadInput("error.strategy_not_toml", cause=error) from None
    rules = rules_from(fields)
    if rules.score.given:
        raise BadInput("error.strategy_scores_not_given")
    return rules


def rules_from(fields: dict[str, Any]) -> Strategy | Portfolio:
    """Returns the strategy that a file's tables make: a portfolio if they have that table."""
    if "portfolio" in fields:
        return _validated(fields, Portfolio)
    strategy = _validated(fields, Strategy)
    # One variant shows a misspelt key. Making them all is left to the walk-forward.
    next(_variants(strategy), None)
    return strategy


def parse_strategy(text: str) -> Strategy:
    """Returns the strategy of daily picks in a file's text. Raises BadInput if it is wrong, or is a portfolio."""
    rules = parse_rules(text)
    if isinstance(rules, Portfolio):
        raise BadInput("error.strategy_is_portfolio")
    return rules


def variants(strategy: Strategy) -> list[tuple[Changes, Strategy]]:
    """Returns every combination of the grid's values, each with the strategy that it makes."""
    return list(_variants(strategy))


def _variants(strategy: Strategy) -> Iterator[tuple[Changes, Strategy]]:
    """Checks the grid, and yields its variants one at a time."""
    grid = dict(_dotted_items(strategy.walk_forward.grid))
    for key, values in grid.items():
        if key.partition(".")[0] not in VARIABLE_SECTIONS or "." not in key:
            raise BadInput("error.grid_fixed_key", key=key, sections=", ".join(VARIABLE_SECTIONS))
        if not isinstance(values, list) or not values:
            raise BadInput("error.grid_needs_list", key=key)
    if (count := math.prod(map(len, grid.values()))) > MAX_VARIANTS:
        raise BadInput("error.grid_too_many", count=count, limit=MAX_VARIANTS)
    if not grid:
        return
    for values in product(*grid.values()):
        changes = dict(zip(grid, values, strict=True))
        yield changes, _with_changes(strategy, changes)


def _dotted_items(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yields each value in nested tables with its dotted key.

    TOML makes nested tables of a dotted key that has no quotes.
    """
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _dotted_items(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _with_changes(strategy: Strategy, changes: Changes) -> Strategy:
    """Returns the strategy, without its grid, with these dotted keys set."""
    fields = strategy.model_dump(by_alias=True, exclude_none=True, exclude={"walk_forward"})
    for key, value in changes.items():
        *path, last = key.split(".")
        table = fields
        for name in path:
            table = table.setdefault(name, {})
            if not isinstance(table, dict):
                raise BadInput("error.grid_not_table", key=key, name=name)
        table[last] = value
    try:
        return _validated(fields, Strategy)
    except BadInput as error:
        raise BadInput("error.grid_variant_wrong", cause=error) from None


def _validated(fields: dict[str, Any], kind: type[R]) -> R:
    """Returns the strategy that the fields make, or raises BadInput with up to three of their problems."""
    try:
        return kind.model_validate(fields)
    except ValidationError as error:
        problems = error.errors()
        # A misspelt key also shows as a missing one, which would only distract.
        unknown = [problem for problem in problems if problem["type"] == "extra_forbidden"]
        sentences = [_explain(dict(problem), kind) for problem in (unknown or problems)[:3]]
        joined = reduce(lambda first, then: sentence("error.strategy_problems", first=first, then=then), sentences)
        raise BadInput(joined.key, **joined.values) from None


def _explain(problem: dict[str, Any], kind: type[Rules]) -> Sentence:
    """Words one of pydantic's problems in terms of the file's keys."""
    path = [str(part) for part in problem["loc"]]
    key = ".".join(part for part in path if part not in (*ENTRIES, "[key]"))
    cause = problem.get("ctx", {}).get("error")
    match problem["type"]:
        case "extra_forbidden":
            return _unknown_key(
                key,
                path[-1],
                [field.alias or name for name, field in _section_at(path[:-1], kind).model_fields.items()],
            )
        case "union_tag_invalid":
            return sentence("error.strategy_entry", key=key, entry=problem["ctx"]["tag"], choices=", ".join(ENTRIES))
        case "missing" if key == "universe":
            return sentence("error.strategy_no_universe")
        case "missing":
            return sentence("error.strategy_key_missing", key=key)
        case "value_error" if isinstance(cause, InvalidValue) and cause.sentence.key.startswith("error.formula_"):
            return sentence("error.strategy_formula_wrong", key=key, cause=cause)
        case "value_error" if key:
            return sentence("error.strategy_key_refused", key=key, cause=cause)
        case "value_error":
            return sentence("error.strategy_refused", cause=cause)
        case "model_type" | "dict_type":
            return sentence("error.strategy_key_not_table", key=key)
        case "less_than" | "less_than_equal" | "greater_than" | "greater_than_equal" as bound:
            [limit] = problem["ctx"].values()
            return sentence(f"error.strategy_{bound}", key=key, value=problem["input"], limit=limit)
    rule = problem["msg"].replace("Input should", "it should")
    return sentence("error.strategy_value_wrong", key=key, value=problem["input"], rule=rule)


def _unknown_key(key: str, word: str, choices: Sequence[str]) -> Sentence:
    """Returns the error sentence for an unknown key, with the nearest valid one and all the choices."""
    return sentence("error.strategy_key_unknown", key=key, near=did_you_mean(word, choices), choices=", ".join(choices))


def _section_at(path: Sequence[str], kind: type[Rules]) -> type[Section]:
    """Returns the class of the section at this path of a pydantic problem."""

    def sections_in(annotation: object) -> list[type[Section]]:
        if isinstance(annotation, type) and issubclass(annotation, Section):
            return [annotation]
        return [section for inner in get_args(annotation) for section in sections_in(inner)]

    choices: list[type[Section]] = [kind]
    for name in path:
        if name in ENTRIES:
            choices = [choices[ENTRIES.index(name)]]
        else:
            choices = sections_in(choices[0].model_fields[name].annotation)
    return choices[0]
