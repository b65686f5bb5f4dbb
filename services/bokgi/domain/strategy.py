"""A strategy of either kind: daily picks, with their gates and their trade, or a portfolio that is rebalanced."""

import datetime as dt
import hashlib
import json
from abc import abstractmethod
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Discriminator,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    Tag,
    model_validator,
)

from bokgi.domain.errors import BadInput, did_you_mean
from bokgi.domain.features.prices import LIQUIDITY_BARS
from bokgi.domain.formulas.fields import FIELDS
from bokgi.domain.formulas.parser import parse_formula
from bokgi.domain.formulas.tree import Formula, Kind
from bokgi.domain.parsing import InvalidValue
from bokgi_contracts.core.common import Comparison, Gate
from bokgi_contracts.discovery.registry import GATES, STOCK_GATES

# A daily run reads a year of bars, so no window may ask for more than this.
Bars = Annotated[int, Field(ge=1, le=200)]

LIQUIDITY = f"mean(value, {LIQUIDITY_BARS})"
# The names under which a score's formula, and the scores that a caller gives, stand among its terms.
FORMULA = "formula"
GIVEN = "given"


def _checked_as(kind: Kind) -> AfterValidator:
    """Returns the validator of a formula of this kind, which leaves its text as it is."""

    def check(text: str) -> str:
        try:
            parse_formula(text, kind)
        except BadInput as error:
            raise InvalidValue(error.sentence.key, **error.sentence.values) from None
        return text

    return AfterValidator(check)


def _check_term(name: str) -> str:
    """Returns the name if it is that of a field with a number."""
    numbers = [name for name, field in FIELDS.items() if not field.is_text]
    if name not in numbers:
        raise InvalidValue(
            "error.formula_term", name=name, near=did_you_mean(name, numbers), choices=", ".join(numbers)
        )
    return name


Number = Annotated[str, _checked_as("number")]
Condition = Annotated[str, _checked_as("condition")]
StrategyKind = Literal["picks", "portfolio"]
Share = Annotated[float, Field(gt=0, le=1)]


class Section(BaseModel):
    """A table of a strategy file. Unknown keys and loose types are refused."""

    model_config = ConfigDict(frozen=True, extra="forbid", strict=True, allow_inf_nan=False, defer_build=True)


G = TypeVar("G", bound=Section)


def require_gate(gate: G | None) -> G:
    """Returns a gate's thresholds, for code that runs only where the strategy has that gate."""
    if gate is None:
        raise LookupError("the strategy does not apply this gate")
    return gate


class Text(Section):
    en: str = Field(default="", max_length=500)
    ko: str = Field(default="", max_length=500)

    def by_language(self) -> dict[str, str]:
        """Returns the text in both languages, one standing in for the other. Empty if there is neither."""
        if not (self.en or self.ko):
            return {}
        return {"en": self.en or self.ko, "ko": self.ko or self.en}


class Found(Section):
    """The span of history on which the rules were found, and on which a result therefore proves nothing."""

    first: dt.date = Field(alias="from")
    last: dt.date = Field(alias="to")

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        if self.first > self.last:
            raise ValueError("from cannot be after to")
        return self


class Universe(Section):
    """The eligible stocks that meet `where`, and of those the first `size` in `order`, highest first."""

    size: int | None = Field(default=None, ge=1, le=10_000)
    where: Condition | None = None
    order: Number = LIQUIDITY

    @model_validator(mode="after")
    def _check_order_has_size(self) -> Self:
        if self.size is None and self.order != LIQUIDITY:
            raise ValueError("order needs a size")
        return self

    @property
    def most_traded(self) -> int | None:
        """The size, if the universe is simply that many of the most traded stocks."""
        return self.size if self.where is None and self.order == LIQUIDITY else None

    @property
    def condition(self) -> Formula | None:
        return None if self.where is None else parse_formula(self.where, "condition")

    @property
    def ordering(self) -> Formula:
        return parse_formula(self.order)

    @property
    def formulas(self) -> list[Formula]:
        """The formulas that choose its stocks, in the order in which they do."""
        return [*([self.condition] if self.condition else []), *([self.ordering] if self.size else [])]


class MacroGate(Section):
    bear_signal_z: float = -1.0
    low_confidence_gaps: PositiveInt = 3


class Limit(NamedTuple):
    """A threshold for one of the market's figures, such as `Limit("stock_rs", ">", 0)`."""

    figure: str
    comparison: Comparison
    threshold: float


class ThresholdGate(Section):
    """A stock gate that passes a stock if it meets every limit, and says UNKNOWN if a figure is missing."""

    @abstractmethod
    def limits(self) -> tuple[Limit, ...]: ...


class ChartGate(Section):
    """The close has left its value area upwards, and the move is still young or is accelerating."""

    entry: Literal["value_area"] = "value_area"
    min_run: Bars
    max_transition_run: Bars
    min_accel_ratio: NonNegativeFloat


class AverageGate(ThresholdGate):
    """The close crosses above its average while that average is above the longer one."""

    entry: Literal["moving_average"]
    average_bars: Bars = Field(ge=2)
    trend_bars: Bars

    @model_validator(mode="after")
    def _check_trend_is_longer(self) -> Self:
        if self.trend_bars <= self.average_bars:
            raise ValueError("trend_bars must be more than average_bars")
        return self

    def limits(self) -> tuple[Limit, ...]:
        return (
            Limit("close_vs_average", ">", 0),
            Limit("previous_close_vs_average", "<=", 0),
            Limit("average_vs_trend", ">", 0),
        )


def _entry_of(gate: object) -> str:
    """Returns which kind of chart gate a file's table, or a parsed gate, is."""
    if isinstance(gate, dict):
        return str(gate.get("entry", "value_area"))
    return str(getattr(gate, "entry", "value_area"))


EitherChartGate = Annotated[
    Annotated[ChartGate, Tag("value_area")] | Annotated[AverageGate, Tag("moving_average")], Discriminator(_entry_of)
]


class StrengthGate(ThresholdGate):
    stock_rs_above: float

    def limits(self) -> tuple[Limit, ...]:
        return (Limit("stock_rs", ">", self.stock_rs_above),)


class ThemeGate(Section):
    theme_rs_above: float
    min_rs_vs_theme: float
    leader_min_places: PositiveInt
    leader_one_in: PositiveInt


class FlowGate(Section):
    cvd_z_above: float
    min_buy_share: float = Field(ge=0, le=1)
    avoid_cvd_z_below: float
    avoid_buy_share_below: float = Field(ge=0, le=1)
    unavailable_weight: PositiveFloat


class EarningsGate(Section):
    strong_z_above: float
    weak_z_below: float
    strong_weight: PositiveFloat
    neutral_weight: PositiveFloat
    weak_weight: PositiveFloat

    @model_validator(mode="after")
    def _check_weak_is_below_strong(self) -> Self:
        if self.weak_z_below > self.strong_z_above:
            raise ValueError("weak_z_below cannot be above strong_z_above")
        return self


class Gates(Section):
    """A gate applies when the file has its table."""

    D1: MacroGate | None = None
    D2: EitherChartGate | None = None
    D3: StrengthGate | None = None
    D4: ThemeGate | None = None
    D5: FlowGate | None = None
    D6: EarningsGate | None = None


class Score(Section):
    """What ranks the stocks, highest first: weighted `terms` that are each standardised, or one `formula` as it is."""

    method: Literal["z", "percentile"] = "z"
    terms: dict[Annotated[str, AfterValidator(_check_term)], float] = {}
    formula: Number | None = None
    given: str | None = None
    """The digest of the scores that a caller in Python has worked out, which then stand in for a formula."""
    missing: Literal["neutral", "exclude"] = "neutral"
    runner_up_margin: NonNegativeFloat = 0.3

    @model_validator(mode="after")
    def _check_one_way(self) -> Self:
        if sum(map(bool, (self.terms, self.formula, self.given))) != 1:
            raise ValueError("give either terms or a formula")
        if not self.terms and (self.method, self.missing) != ("z", "neutral"):
            raise ValueError("method and missing are for terms; in a formula, use percentile() and fill()")
        return self

    @property
    def weights(self) -> dict[str, float]:
        """The weight of each figure that the score reads, by its name."""
        return self.terms or {FORMULA if self.formula else GIVEN: 1.0}

    @property
    def formulas(self) -> dict[str, Formula]:
        """The formula of each of those figures. Given scores have none."""
        texts = {FORMULA: self.formula} if self.formula else {term: term for term in self.terms}
        return {name: parse_formula(text) for name, text in texts.items()}

    @property
    def needs_every_figure(self) -> bool:
        """Whether a stock that lacks one of them is left unranked, as it always is by a formula."""
        return self.missing == "exclude" or not self.terms


class Trade(Section):
    picks: int = Field(default=1, ge=1, le=20)
    hold_sessions: int = Field(ge=1, le=250)
    stop_loss: float | None = Field(default=None, gt=0, lt=1)
    reward_to_risk: PositiveFloat | None = None
    take_profit: PositiveFloat | None = None

    @model_validator(mode="after")
    def _check_one_target(self) -> Self:
        if self.reward_to_risk and not self.stop_loss:
            raise ValueError("reward_to_risk needs a stop_loss; without one, use take_profit")
        if self.reward_to_risk and self.take_profit:
            raise ValueError("give reward_to_risk or take_profit, not both")
        return self

    @property
    def target_gain(self) -> float | None:
        """The gain at which the strategy sells, as a fraction of the entry price, if it has one."""
        return self.stop_loss * self.reward_to_risk if self.stop_loss and self.reward_to_risk else self.take_profit


class Sizing(Section):
    position_share: float | None = Field(default=None, gt=0, le=1)
    risk_share: float | None = Field(default=None, gt=0, le=1)


class Advice(Section):
    stop_atr: PositiveFloat = 2.0
    warn_below: float = Field(default=-0.25, gt=-1, lt=0)


class WalkForward(Section):
    train_sessions: int = Field(default=250, ge=20)
    test_sessions: int = Field(default=60, ge=1)
    grid: dict[str, Any] = {}


class Rules(Section):
    """What both kinds of strategy have."""

    about: Text = Field(default_factory=Text)
    caveat: Text = Field(default_factory=Text)
    found: Found | None = None
    draft: bool = False
    """Its record is not measured, as that would read the history that is held back."""
    universe: Universe
    score: Score

    @property
    def formulas(self) -> list[Formula]:
        """Every formula that the rules read."""
        return [*self.universe.formulas, *self.score.formulas.values()]

    @property
    def has_fields_beside_bars(self) -> bool:
        """Whether they read any field that a stock with a bar may lack."""
        return any(FIELDS[name].source != "bars" for formula in self.formulas for name in formula.fields())

    @property
    def digest(self) -> str:
        """A hash of the rules. It is the same for two files that trade alike, whatever their wording."""
        left_out = {"about", "caveat", "found", "draft", "advice", "walk_forward"}
        rules = self.model_dump(exclude=left_out, exclude_defaults=True)
        rules["score"].pop("runner_up_margin", None)
        return hashlib.sha256(json.dumps(rules, sort_keys=True).encode()).hexdigest()[:16]


class Strategy(Rules):
    """Daily picks: each day's best stocks are bought, and each is held for a time."""

    kind: ClassVar[StrategyKind] = "picks"
    gates: Gates = Field(default_factory=Gates)
    trade: Trade
    sizing: Sizing = Field(default_factory=Sizing)
    advice: Advice = Field(default_factory=Advice)
    walk_forward: WalkForward = Field(default_factory=WalkForward)

    @model_validator(mode="after")
    def _check_sizing(self) -> Self:
        if self.sizing.risk_share and self.sizing.position_share:
            raise ValueError("give sizing.position_share or sizing.risk_share, not both")
        if self.sizing.risk_share and not self.trade.stop_loss:
            raise ValueError("sizing.risk_share needs a trade.stop_loss")
        return self

    @property
    def applied_gates(self) -> tuple[Gate, ...]:
        """The gates that the strategy switches on, in order."""
        return tuple(gate for gate in GATES if getattr(self.gates, gate))

    @property
    def stock_gates(self) -> tuple[Gate, ...]:
        """The applied gates that judge stocks, in order."""
        return tuple(gate for gate in self.applied_gates if gate in STOCK_GATES)

    @property
    def macro_gate(self) -> MacroGate:
        """D1's thresholds, or the defaults: the report and the positions need D1 even where it gates nothing."""
        return self.gates.D1 or MacroGate()

    @property
    def position_share(self) -> float:
        """The share of equity that one pick gets. By default, what keeps a full book just fully invested."""
        if self.sizing.risk_share and self.trade.stop_loss:
            return min(self.sizing.risk_share / self.trade.stop_loss, 1)
        return self.sizing.position_share or 1 / (self.trade.picks * self.trade.hold_sessions)


class Construction(Section):
    """How a portfolio is made of its scores."""

    rebalance: Literal["weekly", "monthly", "quarterly"]
    hold: int = Field(ge=1, le=500)
    keep_within: PositiveInt | None = None
    """A stock that is held stays while it ranks this high."""
    weight: Number | None = None
    max_position: Share | None = None
    max_industry: Share | None = None
    anchor_above: Share | None = None
    """Each stock of the universe with this much of KOSPI is held at that weight, beside those that are chosen."""

    @model_validator(mode="after")
    def _check_buffer(self) -> Self:
        if self.keep_within and self.keep_within < self.hold:
            raise ValueError("keep_within cannot be below hold")
        return self

    @property
    def formulas(self) -> dict[str, Formula]:
        """The formula of each figure that it reads beside the score."""
        texts = {
            "size": self.weight,
            "index_weight": "index_weight" if self.anchor_above else None,
            "industry": "industry" if self.max_industry else None,
        }
        return {name: parse_formula(text, None) for name, text in texts.items() if text}


class Portfolio(Rules):
    """A portfolio: on a timetable, the holdings are brought to target weights."""

    kind: ClassVar[StrategyKind] = "portfolio"
    portfolio: Construction

    @property
    def formulas(self) -> list[Formula]:
        return [*super().formulas, *self.portfolio.formulas.values()]
