"""What a strategy may be called."""

import re

from bokgi.domain.errors import BadInput

NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")


def checked_name(name: str) -> str:
    """Returns the name if it can be a strategy's file name, and otherwise raises BadInput."""
    if not NAME.fullmatch(name):
        raise BadInput("error.strategy_name_wrong", name=name)
    return name
