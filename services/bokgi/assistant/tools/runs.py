"""What the tools that open a run share."""

from typing import Any

from bokgi.app.results import worded_result
from bokgi.app.submit import submit_without_model_calls
from bokgi.domain.errors import BokgiError
from bokgi.lib.desk import Desk
from bokgi.lib.text.words import Words
from bokgi_contracts.core.kind import RunTrigger


def run_answer(trigger: RunTrigger[Any], desk: Desk, words: Words) -> object:
    """Returns the run's result in words, at no cost in model calls. Raises BokgiError if it says why it has none."""
    result = worded_result(submit_without_model_calls(trigger, desk), words)
    if result.message:
        raise BokgiError(result.message)
    return result
