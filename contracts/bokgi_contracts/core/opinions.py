"""What a model said, once code has checked it, and what asking cost."""

from msgspec import Struct


class Citation(Struct, frozen=True):
    """A fact that a model cited: its id, its value, and by language the phrase that code wrote for it."""

    field: str
    value: str | int | float | bool | None
    text: dict[str, str] = {}


class Opinion(Struct, frozen=True, kw_only=True):
    """A model's checked answer in words.

    `reasoning` is by language, with its facts written out. From the second `version` on, `previous_verdict` is that
    of the one before.
    """

    model: str
    reasoning: dict[str, str]
    evidence: tuple[Citation, ...]
    corrected: bool = False
    version: int = 1
    previous_verdict: str | None = None


class Spend(Struct, frozen=True, kw_only=True):
    """What some model calls cost.

    `usd` includes `unconfirmed_usd`: the most that the calls which never came back could have cost.
    """

    calls: int = 0
    failed_calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cache_write_tokens: int = 0
    cache_read_tokens: int = 0
    usd: float = 0
    unconfirmed_usd: float = 0
