"""What a call to each model costs, and the efforts that the model takes.

A price in dollars for a million tokens is also millionths of a dollar for one.
"""

import math
from importlib.resources import files
from typing import Annotated, get_args

from msgspec import Meta, Struct
from msgspec.structs import replace

from bokgi.domain.errors import BadInput
from bokgi.lib.llm.access import chain_servers
from bokgi.lib.records.model_calls import Usage
from bokgi.lib.settings import Effort, Settings
from bokgi.lib.store.toml_files import read_toml

Rate = Annotated[float, Meta(ge=0, le=10_000)]
# What the API adds to a request for tools and an answer schema.
OVERHEAD_TOKENS = 2_000
EFFORTS = get_args(Effort)


class Rates(Struct, frozen=True, forbid_unknown_fields=True):
    """Dollars for a million tokens of each kind."""

    input: Rate
    output: Rate
    cache_write: Rate
    cache_read: Rate


class LongPromptRates(Rates, frozen=True):
    """The rates of every token of a call whose prompt, cached or not, is longer than `over_tokens`."""

    over_tokens: Annotated[int, Meta(ge=0)]


class Price(Rates, frozen=True):
    """One model's entry in prices.toml."""

    long_prompt: LongPromptRates | None = None
    efforts: tuple[Effort, ...] | None = None

    def micro_usd(self, usage: Usage) -> int:
        """Returns the cost of one call's tokens in millionths of a dollar, rounded up."""
        rates = self._rates(usage.input_tokens + usage.cache_read_tokens + usage.cache_write_tokens)
        read = usage.input_tokens * rates.input + usage.cache_read_tokens * rates.cache_read
        written = usage.cache_write_tokens * rates.cache_write + usage.output_tokens * rates.output
        return math.ceil(round(read + written, 6))

    def ceiling_micro_usd(self, request_bytes: int, max_tokens: int) -> int:
        """Returns the most that a request of this size can cost, since no token is shorter than a byte."""
        tokens = request_bytes + OVERHEAD_TOKENS
        return max(
            math.ceil(tokens * max(rates.input, rates.cache_write, rates.cache_read) + max_tokens * rates.output)
            for rates in (self, self._rates(tokens))
        )

    def effort_for(self, wanted: str) -> Effort | None:
        """Returns the highest effort that the model takes and that is not above `wanted`, or None to send none."""
        if wanted not in EFFORTS:
            return None
        allowed = EFFORTS[: EFFORTS.index(wanted) + 1]
        return max((effort for effort in self.efforts or () if effort in allowed), key=EFFORTS.index, default=None)

    def _rates(self, prompt_tokens: int) -> Rates:
        if self.long_prompt and prompt_tokens > self.long_prompt.over_tokens:
            return self.long_prompt
        return self


FREE = Price(input=0, output=0, cache_write=0, cache_read=0)


class _PriceFile(Struct, forbid_unknown_fields=True):
    models: dict[str, Price]


def chain_prices(settings: Settings) -> dict[str, Price]:
    """Returns the price of each model to try, in order. Raises BadInput if a model's settings are wrong.

    The user's prices.toml adds to the shipped one.
    """
    user_path = settings.home / "prices.toml"
    known = read_toml(files(__package__) / "prices.toml", _PriceFile).models
    if user_path.exists():
        for model, price in read_toml(user_path, _PriceFile).models.items():
            known[model] = _completed(price, known.get(model, FREE))
    prices = {}
    for model, server in chain_servers(settings).items():
        if model in known:
            prices[model] = known[model]
        # Claude at a local address is behind a proxy, and still costs money.
        elif server.is_local and not server.is_anthropic:
            prices[model] = FREE
        elif server.is_anthropic and "/" in model:
            raise BadInput("error.model_without_server", model=model, server=model.partition("/")[0])
        else:
            raise BadInput("error.model_without_price", model=model, path=user_path)
    return prices


def _completed(price: Price, shipped: Price) -> Price:
    """Returns the user's price, with what it leaves out as shipped."""
    efforts = shipped.efforts if price.efforts is None else price.efforts
    return replace(price, long_prompt=price.long_prompt or shipped.long_prompt, efforts=efforts)
