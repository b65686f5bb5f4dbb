import pytest

from bokgi.domain.errors import BadInput
from bokgi.domain.strategy_file import parse_strategy, variants
from bokgi.lab.listing import list_strategies
from bokgi.lib.store.strategy_files import SHIPPED_PICKS
from tests.support.markets import desk_at
from tests.support.strategies import MOMENTUM, add_strategy

VALUE_AREA = "[gates.D2]\nmin_run = 2\nmax_transition_run = 5\nmin_accel_ratio = 1.2\n"


@pytest.fixture
def home(tmp_path):
    return desk_at(tmp_path)


@pytest.mark.parametrize(
    ("text", "named"),
    [
        (MOMENTUM.replace("hold_sessions", "hold_session"), ["trade.hold_session", "'hold_sessions'?", "stop_loss"]),
        (MOMENTUM.replace("[universe]", "[univers]"), ["no key univers", "'universe'?", "score, gates"]),
        (MOMENTUM.replace("stock_rs", "stock_rss"), ["score.terms.stock_rss", "'stock_rs'?", "earnings_yield"]),
        (MOMENTUM + VALUE_AREA.replace("min_run", "minrun"), ["gates.D2.minrun", "max_transition_run"]),
        (MOMENTUM + '[gates.D2]\nentry = "moving_average"\nbars = 3', ["gates.D2.bars", "average_bars"]),
        (MOMENTUM + '[gates.D2]\nentry = "macd"', ["gates.D2.entry", "value_area, moving_average"]),
        (MOMENTUM + "[gates.D9]", ["gates.D9", "D1, D2"]),
        (MOMENTUM + "[gates.D3]", ["gates.D3.stock_rs_above is missing"]),
        (MOMENTUM + "stop_loss = 7", ["trade.stop_loss is 7", "less than 1"]),
        (MOMENTUM + "stop_loss = nan", ["trade.stop_loss", "finite"]),
        (MOMENTUM + "reward_to_risk = 2", ["reward_to_risk needs a stop_loss"]),
        (MOMENTUM + "[sizing]\nrisk_share = 0.01", ["sizing.risk_share needs a trade.stop_loss"]),
        (MOMENTUM.replace("picks = 2", "picks = 0"), ["trade.picks is 0", "1"]),
        (MOMENTUM.replace("size = 30", 'size = "30"'), ["universe.size is '30'", "integer"]),
        (MOMENTUM.replace("[score]", '[score]\nmethod = "rank"'), ["score.method", "'z' or 'percentile'"]),
        (MOMENTUM + "picks = ", ["not valid TOML"]),
        (MOMENTUM + '[walk_forward.grid]\n"trade.pick" = [1]', ["walk_forward.grid", "'picks'?"]),
        ("", ["universe is missing"]),
    ],
)
def test_a_mistake_names_the_file_the_key_and_the_choices(home, text, named):
    with pytest.raises(BadInput) as refusal:
        home.strategies.get(add_strategy(home, text=text))
    assert [part for part in ["mine.toml", *named] if part not in str(refusal.value)] == []


def test_a_file_saved_by_notepad_reads_the_same(home):
    add_strategy(home)
    (home.strategies.folder / "windows.toml").write_bytes(MOMENTUM.replace("\n", "\r\n").encode("utf-8-sig"))
    assert home.strategies.get("windows") == home.strategies.get("mine")


def test_a_file_in_another_encoding_is_refused_with_the_fix(home):
    add_strategy(home)
    (home.strategies.folder / "mine.toml").write_bytes(f"# 나의 전략{MOMENTUM}".encode("cp949"))
    with pytest.raises(BadInput, match="Save it as UTF-8"):
        home.strategies.get("mine")


@pytest.mark.parametrize(("name", "message"), [("stedy", "Did you mean 'steady'"), ("../v6", "not a strategy's name")])
def test_an_unknown_name_is_refused(home, name, message):
    with pytest.raises(BadInput, match=message):
        home.strategies.get(name)


def test_the_listing_shows_wrong_and_shadowed_files_beside_the_good_ones(home):
    for name, text in {"mine": MOMENTUM, "broken": "x = 1", "v6": MOMENTUM}.items():
        add_strategy(home, name, text)
    listed = [(entry.name, entry.error is not None) for entry in list_strategies(home)]
    assert listed == [
        *((name, False) for name in (*SHIPPED_PICKS, "core")),
        ("broken", True),
        ("mine", False),
        ("v6", True),
    ]


def test_the_digest_follows_the_rules_and_not_the_wording():
    digest = parse_strategy(MOMENTUM).digest
    assert parse_strategy(MOMENTUM + '[about]\nen = "Mine"').digest == digest
    orders = ("sue = 1.0, turnover = 1.0", "turnover = 1.0, sue = 1.0")
    assert len({parse_strategy(MOMENTUM.replace("stock_rs = 1.0", terms)).digest for terms in orders}) == 1
    assert parse_strategy(MOMENTUM.replace("picks = 2", "picks = 3")).digest != digest


@pytest.mark.parametrize(
    ("more", "share"),
    [("", 0.1), ("[sizing]\nposition_share = 0.25", 0.25), ("stop_loss = 0.08\n[sizing]\nrisk_share = 0.01", 0.125)],
)
def test_sizing(more, share):
    assert parse_strategy(MOMENTUM + more).position_share == share


def test_a_grid_is_every_combination_whether_or_not_its_keys_are_quoted():
    grid = '[walk_forward.grid]\n"trade.picks" = [1, 3]\nscore.terms.turnover = [-1.0, 0.5]'
    made = [(item.trade.picks, item.score.terms["turnover"]) for _, item in variants(parse_strategy(MOMENTUM + grid))]
    assert made == [(1, -1), (1, 0.5), (3, -1), (3, 0.5)]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('"trade.pick" = [1]', "no key trade.pick"),
        ('"trade.picks" = [0]', "trade.picks is 0"),
        ('"trade.picks" = 3', "a list of values"),
        ('"about.en" = ["a"]', "cannot vary"),
        (f'"universe.size" = {list(range(1, 101))}\n"trade.picks" = {list(range(1, 12))}', "1,100 variants"),
    ],
)
def test_a_wrong_grid_is_refused(line, message):
    with pytest.raises(BadInput, match=message):
        variants(parse_strategy(f"{MOMENTUM}[walk_forward.grid]\n{line}"))


@pytest.mark.parametrize("name", SHIPPED_PICKS)
def test_each_shipped_grid_includes_the_strategy_itself(home, name):
    strategy = home.strategies.get(name)
    assert strategy.digest in [variant.digest for _, variant in variants(strategy)]
