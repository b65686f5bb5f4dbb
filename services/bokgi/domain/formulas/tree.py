"""A parsed formula, and what follows from its shape: the history that it needs, and how a split scales it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from bokgi.domain.features.prices import SCREEN_BARS
from bokgi.domain.formulas.fields import FIELDS
from bokgi.domain.formulas.functions import ACROSS_STOCKS, OVER_TIME

Kind = Literal["number", "condition", "text"]


class Scale(NamedTuple):
    """How a value changes when prices are multiplied by f: it becomes value * f ** power + logs * ln(f)."""

    power: float = 0
    logs: float = 0


UNSCALED = Scale()


@dataclass(frozen=True)
class Formula:
    """One node of a formula: a `constant`, a `field`, or an operator or function with its `inputs`."""

    operation: str
    kind: Kind
    inputs: tuple["Formula", ...] = ()
    value: float | str | None = None
    """The constant, or the field's name."""
    window: int = 0
    fewest: int = 0
    """How many of the window's bars a stock needs."""
    text: str = field(default="", compare=False)
    """How a field or a function over time is written."""

    def figures(self) -> list["Formula"]:
        """Returns the fields and the functions over time that the rest is worked out from."""
        if self.operation == "field" or self.operation in OVER_TIME:
            return [self]
        return list(dict.fromkeys(figure for inner in self.inputs for figure in inner.figures()))

    def fields(self) -> list[str]:
        """Returns the names of the fields that it reads, in their order."""
        return list(dict.fromkeys(name for name, _ in self.lookbacks(0)))

    def texts_compared_with(self, name: str) -> Iterator[str]:
        """Yields each quoted text that it compares this field with."""
        if any((inner.operation, inner.value) == ("field", name) for inner in self.inputs):
            yield from (str(one.value) for one in self.inputs if (one.operation, one.kind) == ("constant", "text"))
        for inner in self.inputs:
            yield from inner.texts_compared_with(name)

    def lookbacks(self, back: int) -> Iterator[tuple[str, int]]:
        """Yields each field, and how many bars before the day it is read at the most."""
        if self.operation == "field":
            yield str(self.value), back
        for inner in self.inputs:
            yield from inner.lookbacks(back + self._reach)

    @property
    def _reach(self) -> int:
        """How many bars before its own this node reads."""
        function = OVER_TIME.get(self.operation)
        return function.reach * self.window + function.extra_bars - 1 if function else 0

    @cached_property
    def warm_up(self) -> int:
        """How many bars a stock needs before the formula has a value."""
        if self.operation == "field":
            return FIELDS[str(self.value)].warm_up
        function = OVER_TIME.get(self.operation)
        own = self.fewest + function.extra_bars - 1 if function else 0
        return own + max((inner.warm_up for inner in self.inputs), default=1)

    @cached_property
    def ranks_back(self) -> int | None:
        """How many bars before the day it compares stocks at the most. None if it never compares them."""
        found = [inner.ranks_back for inner in self.inputs if inner.ranks_back is not None]
        if found:
            return max(found) + self._reach
        return 0 if self.operation in ACROSS_STOCKS else None

    @cached_property
    def scale(self) -> Scale:
        """How a corporate action scales it. A mix of unlike units, such as close + volume, is taken as quoted."""
        scales = [inner.scale for inner in self.inputs]
        if self.operation == "field":
            return Scale(FIELDS[str(self.value)].power)
        if self.operation in OVER_TIME:
            return self._scale_over_time(scales)
        match self.operation, scales:
            case "log", [Scale(power, 0)]:
                return Scale(0, power)
            case "sqrt", [Scale(power, 0)]:
                return Scale(power / 2)
            case (("abs" | "round"), [Scale(power, 0), *_]):
                return Scale(power)
            case (("+" | "-"), [Scale(0, first), Scale(0, second)]):
                return Scale(0, first + second if self.operation == "+" else first - second)
            case (("*" | "/" | "**"), _):
                return self._scale_of_product(scales)
            case (("+" | "-" | "greater" | "lesser" | "fill" | "if"), _):
                alike = {inner.scale for inner in self.inputs[-2:] if inner.operation != "constant"}
                return alike.pop() if len(alike) == 1 else UNSCALED
        return UNSCALED

    def _scale_over_time(self, scales: Sequence[Scale]) -> Scale:
        """Returns the scale of a function over time, from those of its inputs."""
        power, logs = scales[0]
        by_units = {
            "level": Scale(power, logs),
            "total": Scale(power, logs * self.window),
            "spread": Scale(power),
            "ratio": UNSCALED,
            "slope": Scale(power - scales[-1].power),
        }
        return by_units[OVER_TIME[self.operation].units]

    def _scale_of_product(self, scales: Sequence[Scale]) -> Scale:
        """Returns the scale of a product, a quotient or a power."""
        first, second = scales
        left, right = (inner.value if isinstance(inner.value, float) else None for inner in self.inputs)
        if self.operation == "**":
            return Scale(first.power * right) if right and not first.logs else UNSCALED
        if self.operation == "/":
            return Scale(first.power - second.power, first.logs / right if right else 0)
        return Scale(first.power + second.power, first.logs * (right or 0) + second.logs * (left or 0))


class Lookback(NamedTuple):
    """What some formulas read: so many `bars` of each stock, and its other data for so many `sessions`."""

    bars: int
    sessions: int


def lookback_of(chain: Sequence[Formula]) -> Lookback:
    """Returns what these formulas read, where each compares the stocks that those before it have let through."""
    bars = 1
    sessions = 1
    back = 0
    for formula in reversed(chain):
        for name, lookback in formula.lookbacks(back):
            read = FIELDS[name]
            # Discovery reads the bars for its own figures.
            bars = max(bars, lookback + (1 if read.source == "discovery" else read.warm_up))
            if read.source != "bars":
                sessions = max(sessions, lookback + 1)
        back += formula.ranks_back or 0
    # Whether a stock is suspect, and so is compared at all, takes bars too.
    return Lookback(max(bars, back + SCREEN_BARS), sessions)
