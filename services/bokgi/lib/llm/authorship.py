"""Carrying the record of which model answered into a stored result."""

from typing import TypedDict

from bokgi.lib.llm.client import Advice
from bokgi_contracts.core.opinions import Citation


class AuthorFields(TypedDict):
    """The fields of `Authored` that a model's answer fills."""

    judged_by: str
    evidence: tuple[Citation, ...]
    tools_used: tuple[str, ...]
    previous_verdict: str | None


def author_fields(advice: Advice) -> AuthorFields:
    """Returns which model answered, what it cited and looked up, and what it said the time before."""
    return AuthorFields(
        judged_by=advice.opinion.model,
        evidence=advice.opinion.evidence,
        tools_used=advice.tools_used,
        previous_verdict=advice.opinion.previous_verdict,
    )
