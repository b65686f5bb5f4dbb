"""Flat figures into a validated input package, and back."""

from collections.abc import Mapping
from functools import cache
from itertools import repeat
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from bokgi.domain.errors import RunStop
from bokgi.domain.features.windows import DECIMALS
from bokgi_contracts.core.common import Package, Reason

P = TypeVar("P", bound=Package)
S = TypeVar("S", bound=Struct)
NESTING = frozenset((dict, list))


def build_package(kind: type[P], figures: Mapping[str, Any]) -> P:
    """Builds a validated package from flat figures.

    Fills each block's fields by name, and lists those that are null under `data_quality`.
    """
    agent = kind.__name__.removesuffix("Input")
    name = "_".join(str(part) for part in (agent, "input", figures["date"], figures.get("code")) if part)
    fields = fields_for(kind, {**figures, "package_id": name})
    fields["data_quality"]["missing_columns"] = list(_null_fields(fields["blocks"], {}))
    return convert_or_stop(kind, fields, name)


def convert_or_stop(kind: type[S], fields: Mapping[str, Any], name: str) -> S:
    """Converts the fields to `kind`. If they do not fit, ends the run with an error that names the package."""
    try:
        return msgspec.convert(fields, kind)
    except msgspec.ValidationError as error:
        raise RunStop("FAILED", Reason("problem.invalid_package", {"package": name, "error": str(error)})) from error


def fields_for(kind: type[Struct], figures: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the figures that `kind` has fields for, rounded, and nested as its blocks are."""
    fields: dict[str, Any] = {}
    for name, block, default in _layout(kind):
        value = figures.get(name, default)
        if block and not isinstance(value, dict):
            fields[name] = fields_for(block, figures)
        elif value is not msgspec.NODEFAULT:
            fields[name] = round(value, DECIMALS) if isinstance(value, float) else value
    return fields


def flatten(block: Struct) -> dict[str, Any]:
    """Returns the fields of a block and of its nested blocks in one flat mapping."""
    figures: dict[str, Any] = {}
    for name, inner, _ in _layout(type(block)):
        if inner:
            figures |= flatten(getattr(block, name))
        else:
            figures[name] = getattr(block, name)
    return figures


@cache
def _layout(kind: type[Struct]) -> list[tuple[str, Any, object]]:
    """Returns each field's name, its type if it is a nested block, and its default."""
    return [
        (field.name, field.type if isinstance(field.type, msgspec.StructMeta) else None, field.default)
        for field in msgspec.structs.fields(kind)
    ]


def _null_fields(value: Any, found: dict[str, None], name: str = "") -> dict[str, None]:
    """Adds to `found`, an ordered set, the name of each null at any depth. A list's items go by its `name`."""
    for key, inner in value.items() if type(value) is dict else zip(repeat(name), value):
        if inner is None:
            found[key] = None
        elif type(inner) in NESTING:
            _null_fields(inner, found, key)
    return found
