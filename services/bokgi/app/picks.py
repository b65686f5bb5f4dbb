"""Reviewing a strategy's picks from start to end: the figures, the model's advice if it judges, and the files."""

import datetime as dt

from bokgi.app.submit import judge_for
from bokgi.lib.desk import Desk
from bokgi.lib.text.words import Words
from bokgi.retro.picks.document import picks_json, write_picks_reports
from bokgi.retro.picks.review import review_picks
from bokgi_contracts.core.runs import Judge
from bokgi_contracts.retro.picks import PickReview


def picks_review(
    desk: Desk, strategy: str, day: dt.date | None, first: dt.date | None, judge: Judge | None, words: Words
) -> PickReview:
    """Reviews the picks from `first` as known on `day`, writes the report's files, and returns it in words."""
    review = review_picks(desk, strategy, day, first)
    judge = judge_for(desk, judge)
    if judge != "rules":
        from bokgi.retro.picks.model_cases import judge_picks_by_model

        review = judge_picks_by_model(review, desk, judge)
    return picks_json(write_picks_reports(review, desk), words)
