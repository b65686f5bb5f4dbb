import polars as pl
import pytest

from bokgi.domain.scoring import rank_candidates
from bokgi.domain.strategy_file import parse_strategy
from tests.support.hand_made import T0, day
from tests.support.markets import desk_at

TERMS = ("rs_vs_theme", "stock_rs", "accel_ratio", "ofm_cvd_z")


@pytest.fixture
def rank(tmp_path):
    strategy = parse_strategy(desk_at(tmp_path).strategies.text("v6"))

    def rank(**candidates):
        usual = {"date": T0, "D5": "POSITIVE", "D6": "POSITIVE", **dict.fromkeys(TERMS, 0.1)}
        rows = [{**usual, "code": code, **cells} for code, cells in candidates.items()]
        ranked = rank_candidates(pl.DataFrame(rows, schema_overrides=dict.fromkeys(TERMS, pl.Float64)), strategy)
        return ranked["code"].to_list(), ranked["final_score"].to_list()

    return rank


def test_the_score_sums_four_sample_z_scores(rank):
    found = rank(**{code: dict.fromkeys(TERMS, value) for code, value in (("A", 1), ("B", 3), ("C", 2))})
    assert found == (["B", "C", "A"], pytest.approx([4, 0, -4]))


def test_a_low_weight_shrinks_a_good_score_and_deepens_a_bad_one(rank):
    low = {"D5": "UNAVAILABLE", "D6": "NEGATIVE"}
    found = rank(A={"stock_rs": 3, **low}, B={"stock_rs": 2}, C={"stock_rs": 1, **low})
    assert found == (["A", "B", "C"], pytest.approx([0.4, 0, -2.5]))


def test_a_missing_value_scores_zero_and_stays_out_of_the_others_z(rank):
    found = rank(A={"ofm_cvd_z": 5}, B={"ofm_cvd_z": None}, C={"ofm_cvd_z": 7, "D6": "UNKNOWN"})
    assert found == (["C", "B", "A"], pytest.approx([0.8 * 0.5**0.5, 0, -(0.5**0.5)]))


def test_ties_go_to_the_lower_code(rank):
    assert rank(C={}, A={}, B={}) == (["A", "B", "C"], [0, 0, 0])


def test_a_candidate_alone_on_its_date_scores_zero(rank):
    assert rank(A={"stock_rs": 9}, B={"date": day(1)}) == (["A", "B"], [0, 0])
