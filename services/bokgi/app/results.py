"""A run's result of any kind, as its command prints it with --json."""

from typing import Any

from bokgi.app.studies import worded_study
from bokgi.lib.text.words import Words
from bokgi_contracts.discovery.results import Result
from bokgi_contracts.study.results import Research


def worded_result(result: object, words: Words) -> Any:
    """Returns the result with its sentences written out in the reader's language."""
    if isinstance(result, Research):
        return worded_study(result, words.language)
    return words.result(result) if isinstance(result, Result) else words.fill_phrases(result)
