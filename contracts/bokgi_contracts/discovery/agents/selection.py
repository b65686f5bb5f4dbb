"""D7: which of today's candidates is the one to enter?"""

import datetime as dt
from typing import Literal, get_args

from msgspec import Struct

from bokgi_contracts.core.common import (
    Call,
    Code,
    Confidence,
    Count,
    DataQuality,
    Drawdown,
    Gate,
    NonNegative,
    Number,
    Package,
    Positive,
    Rank,
    Share,
    Verdict,
)
from bokgi_contracts.core.evidence import SignalRecord
from bokgi_contracts.core.flags import Flagged
from bokgi_contracts.core.phrases import Phrase
from bokgi_contracts.discovery.agents.macro import Regime
from bokgi_contracts.discovery.gate_fields import with_optional_fields

MarketExtreme = Literal["normal", "overheated", "crash"]


class MacroCall(Struct, frozen=True, kw_only=True):
    """D1's verdict in brief."""

    verdict: Call | None = None
    confidence: Confidence | None = None
    regime: Regime | None = None


class MarketState(Struct, frozen=True, kw_only=True):
    """Whether KOSPI is at an extreme, with the figures that say so."""

    market_extreme_regime: MarketExtreme
    kospi_drawdown_60d: Drawdown
    kospi_vs_ma60: Number
    exposure_ceiling: Share = 1.0
    """In a stressed market, the share that was last suggested."""


class Plan(Struct, frozen=True, kw_only=True):
    """When the trade opens and closes, with a stop and a target in won."""

    entry_date: dt.date
    exit_date: dt.date
    close: Positive
    atr_14: NonNegative | None
    high_52w: Positive | None
    stop: Positive | None
    target: Positive | None
    reward_to_risk: NonNegative | None
    # Set when the strategy itself sells at a level: its distance from the entry day's open.
    stop_loss: Share | None = None
    target_gain: Positive | None = None


class Measures(Flagged, frozen=True, kw_only=True):
    """What the score and the report need to know of one survivor of the gates."""

    code: Code
    name: str
    primary_theme: str | None
    theme_rank: Rank | None
    metrics: dict[str, Number | None]
    plan: Plan
    board: str = "KOSPI"


class Contender(Flagged, frozen=True, kw_only=True):
    """A survivor of the gates with its score and rank, as D7's package holds it."""

    code: Code
    name: str
    primary_theme: str | None
    theme_rank: Rank | None
    verdict_chain: dict[str, Call]
    confidence_chain: dict[str, Confidence]
    raw_metrics: dict[str, Number | None]
    score_components_z: dict[str, Number]
    score: Number
    weight: Positive
    final_score: Number
    rank: Rank
    plan: Plan
    terms: dict[str, Number | None] = {}
    board: str = "KOSPI"
    grounds: dict[str, Phrase] = {}
    """By gate, for the first few stocks: the rules' reasons, and the facts that a model cited."""


@with_optional_fields({f"after_{gate}": Count for gate in get_args(Gate)})
class GateFunnel(Struct, frozen=True, kw_only=True):
    """How many stocks were left after each gate. A gate that does not apply passes all."""

    universe_size: Count
    D1_pass: bool
    after_D1: Count
    after_D2: Count
    after_D3: Count
    after_D4: Count
    after_D5: Count
    after_D6: Count

    def left_after(self, gate: Gate) -> int | None:
        """Returns how many stocks were left after the gate. None if this funnel is older than the gate."""
        count: int | None = getattr(self, f"after_{gate}")
        return count


class Exposure(MarketState, frozen=True, kw_only=True):
    suggested_exposure: Share


class D7Blocks(Struct, frozen=True, kw_only=True):
    d1_macro: MacroCall
    candidates: tuple[Contender, ...]
    gate_funnel: GateFunnel
    exposure_context: Exposure
    n_ranked: Count | None = None
    measured_terms: tuple[SignalRecord, ...] = ()


class D7Input(Package, frozen=True, kw_only=True):
    blocks: D7Blocks
    data_quality: DataQuality


class Candidate(Flagged, frozen=True, kw_only=True):
    """A ranked stock, as verdicts and results hold it."""

    code: Code
    name: str
    rank: Rank
    final_score: Number
    score: Number
    weight: Positive
    ea_weight: Positive | None
    components: dict[str, Number]
    verdict_chain: dict[str, Call]
    primary_theme: str | None
    theme_rank: Rank | None
    stock_rs: Number | None
    theme_rs: Number | None
    rs_vs_theme: Number | None
    accel_ratio: Number | None
    ofm_cvd_z: Number | None
    ea_z: Number | None
    plan: Plan
    terms: dict[str, Number | None] = {}


class D7Output(Verdict, frozen=True, kw_only=True):
    atomic: str = "D7_portfolio_selector"
    selected: Candidate | None
    picks: tuple[Candidate, ...] = ()
    runners_up: tuple[Candidate, ...]
    n_passed: Count
    gate_funnel: GateFunnel
    stopped_at: str | None
    suggested_exposure: Share
