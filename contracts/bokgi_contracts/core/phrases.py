"""Sentences that are stored without a language, and who wrote them."""

from typing import TypeVar

from msgspec import Struct

from bokgi_contracts.core.common import Reason
from bokgi_contracts.core.opinions import Citation

Text = TypeVar("Text")


class Phrase(Struct, frozen=True, tag="phrase", tag_field="is"):
    """The rules' `reasons`, for a catalogue to word, or a model's `text` by language with the facts in it."""

    reasons: tuple[Reason, ...] = ()
    text: dict[str, str] = {}
    evidence: tuple[Citation, ...] = ()


class Authored(Struct, frozen=True, kw_only=True):
    judged_by: str = "rules"
    evidence: tuple[Citation, ...] = ()
    tools_used: tuple[str, ...] = ()
    model_failure: Reason | None = None
    previous_verdict: str | None = None
    """What the model said when it was last asked about the same figures."""
