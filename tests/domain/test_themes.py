import polars as pl
import pytest

from tests.support.hand_made import T0, day, halt, judged, market_on, market_tables, row_of, stock, themes

CODES = [f"{number:05}0" for number in range(1, 34)]
A, B, C, D, E = CODES[:5]


def gained(code, percent, **usual):
    return stock(code, [1000] * 40 + [1000 + 10 * percent] * 21, **usual)


def five(**tables):
    return market_tables(*(gained(code, 10 - place) for place, code in enumerate(CODES[:5])), **tables)


def primary_themes(desk, date=T0):
    return market_on(desk, date).leadership["primary_theme"].to_list()


def test_the_primary_theme_has_the_fewest_rows_but_at_least_three_with_ties_by_name(desk_with):
    snapshot = themes({"Wide": [A, B, C, D], "Pair": [A, E], "Tops": [A, B, "999990"], "Kites": [B, C, "999990"]})
    desk = desk_with(five(themes=snapshot))
    assert primary_themes(desk) == ["Tops", "Kites", "Kites", "Wide", None]
    assert [judged(desk, "D4", code)[1].verdict for code in (A, E)] == ["UNKNOWN", "UNKNOWN"]


def test_the_maps_own_priority_comes_first_and_a_stronger_theme_is_named(desk_with):
    snapshot = themes({"Wide": CODES[:5], "Tops": [A, B, C]}).with_columns(priority=pl.Series([1] * 5 + [2] * 3))
    figures, verdict = judged(desk_with(five(themes=snapshot)), "D4", A)
    assert (verdict.primary_theme, figures["theme_rank_in_market"]) == ("Wide", 2)
    assert (figures["stronger_theme"].theme, figures["stronger_theme"].theme_rs) == ("Tops", pytest.approx(0.09))
    assert [member.code for member in figures["top3_members"]] == [A, B, C]


def test_industries_stand_in_until_the_first_snapshot_and_then_the_latest_applies(desk_with):
    snapshots = pl.concat([themes({"Old": [A, B, C, D]}, day(-1)), themes({"New": [A, B, C]}, T0)])
    desk = desk_with(five(themes=snapshots, listings={code: {"industry": "Steel"} for code in CODES}))
    assert primary_themes(desk, day(-2)) == ["Steel"] * 5
    assert primary_themes(desk, day(-1)) == ["Old"] * 4 + [None]
    assert primary_themes(desk) == ["New"] * 3 + [None] * 2


def test_theme_strength_is_the_mean_of_the_thirty_largest_and_the_top_third_lead(desk_with):
    # Gains of 30%, 29% … -2%; the three best are also the three smallest.
    stocks = [gained(code, 30 - place, shares=1000 if place < 3 else 9000) for place, code in enumerate(CODES)]
    desk = desk_with(market_tables(*stocks, themes=themes({"Kites": CODES})))
    eleventh, twelfth = (judged(desk, "D4", code)[1] for code in CODES[10:12])
    assert (eleventh.theme_n, eleventh.theme_rs, eleventh.rs_vs_theme) == pytest.approx((33, 0.125, 0.075))
    assert [(v.theme_rank, v.verdict) for v in (eleventh, twelfth)] == [(11, "POSITIVE"), (12, "NEGATIVE")]


def test_members_include_the_halted_but_not_the_suspect_the_new_or_the_preferred(desk_with):
    tables = market_tables(
        gained(A, 10),
        gained(B, 10),
        stock(C, [1000] * 60 + [halt(1010)]),
        gained(D, 50),
        stock(E, [1000] * 60),
        gained("000065", 20),
        listings={"000065": {"kind": "preferred"}},
        themes=themes({"Kites": [*CODES[:5], "000065"]}),
    )
    found = row_of(market_on(desk_with(tables)).leadership, B)
    assert (found["theme_n"], found["theme_rank"], found["theme_rs"]) == pytest.approx((3, 2, 0.07))


@pytest.mark.parametrize(
    ("closes", "stage", "days"),
    [
        ([1000] * 127 + [1100] * 3, "expansion", 3),
        ([1000] * 128 + [1280] * 2, "overheating", 2),
        ([1000] * 106 + [1100] * 24, "fading", 4),
        ([1200] * 90 + [1000] * 35 + [1050] * 5, "emergence", 5),
        ([1000] * 130, "lagging", 60),
        ([1000] * 126 + [900, 790, 780, 770], "extinction", 3),
        ([1000] * 126 + [900, 790, 780, 795], "lagging", 1),
    ],
)
def test_a_themes_stage_follows_its_month_and_quarter_against_kospi(closes, stage, days, desk_with):
    tables = market_tables(*(stock(code, closes) for code in (A, B, C)), themes=themes({"Kites": [A, B, C]}))
    figures, verdict = judged(desk_with(tables), "D4", A)
    assert (figures["stage"], figures["days_in_stage"], figures["freshness"]) == (
        stage,
        days,
        pytest.approx(1 - days / 60),
    )
    assert verdict.verdict == ("NEGATIVE" if stage in ("emergence", "lagging", "extinction") else "POSITIVE")
