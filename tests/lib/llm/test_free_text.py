"""What a model's own words may hold. `pytest -s` prints how the model-written answers fare."""

import datetime as dt
import json
from collections import Counter
from pathlib import Path

import pytest

from bokgi.lib.llm.companies import Companies
from bokgi.lib.llm.free_text import faults
from bokgi.lib.llm.references import free_text
from tests.lib.llm.test_digests import shipped_definition

# A model wrote these to the real prompts, without sight of the checks. Each id is now `fact` or `unknown`.
ANSWERS = Path(__file__).parents[2] / "fixtures" / "model_written_answers.jsonl"
LISTED = Companies(
    [("가나전자", "Gana Electronics Co., Ltd."), ("대상", "Daesang Corp"), ("KT", "KT"), ("밸류", "Value")]
)


def faults_of(text, cites_event=False):
    vocabulary = shipped_definition("judge/prompts/d2").vocabulary
    return list(faults(free_text(text), vocabulary, LISTED, cites_event=cites_event))


@pytest.mark.parametrize(
    "text",
    [
        "The S&P 500 and KOSPI 200 futures agree, and D2 is POSITIVE near the 52-week high.",
        "Both signs point one way. Value may follow, and half a position is enough. The Fed matters.",
        "{a}을 보면 52주 최고가 부근이며, 두 신호 모두 D2에서 긍정입니다. 2차전지도 비교 대상입니다.",
        "하지만 원인은 알 수 없고, 세력의 배경이나 프로그램 매매, 두 주체의 의도도 모릅니다.",
        "A share issue or a merger would break the case.",
    ],
)
def test_an_opinion_passes(text):
    assert faults_of(text) == []


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("VIX at 22.4", "a figure"),
        ("The S&P 500 points to 5,000.", "a figure"),
        ("D25 is near.", "a figure"),
        ("Profit is double last year's.", "a figure"),
        ("삼 년 만의 최고가입니다.", "a figure"),
        ("It fell by a third.", "a figure"),
        ("Up ninety-seven per cent.", "a figure"),
        ("{a}%", "a figure"),
        ("오천억 원에 달합니다.", "a figure"),
        ("세 배가 됐습니다.", "a figure"),
        ("It rose in may.", "a date"),
        ("금요일에 올랐습니다.", "a date"),
        ("가나전자보다 강합니다.", "a name"),
        ("가나전자였던 종목입니다.", "a name"),
        ("없는전자가 앞섭니다.", "a name"),
        ("Daesang leads.", "a name"),
        ("It trails Acme.", "a name"),
        ("KT는 약합니다.", "a name"),
        ('Its filing says "all is well".', "code's"),
        ("It announced a buyback.", "reports an event"),
        ("대형 계약을 체결했습니다.", "reports an event"),
    ],
)
def test_what_only_a_reference_may_say_is_named(text, fault):
    assert fault in faults_of(text)[0]


def test_an_event_may_be_spoken_of_beside_its_filing():
    assert faults_of("It announced a buyback in {a}.", cites_event=True) == []


def test_few_honest_answers_are_sent_back_and_no_planted_figure_or_company_passes(real_desk):
    listing = real_desk.snapshot(dt.date(2026, 5, 26)).scan("instruments").select("name", "name_en").collect()
    companies = Companies(listing.iter_rows())
    given, sent_back = Counter(), Counter()
    for answer in map(json.loads, ANSWERS.read_text("utf-8").splitlines()):
        text = "\n".join(answer["texts"])
        vocabulary = shipped_definition(answer["prompt"]).vocabulary
        found = faults(free_text(text), vocabulary, companies, cites_event=answer["cites_event"])
        given[answer["planted"]] += 1
        sent_back[answer["planted"]] += any(found) or "{unknown}" in text
    for kind, count in given.items():
        print(f"{kind or 'honest'}: {sent_back[kind]} of {count} sent back")
    assert sent_back[None] < 0.05 * given[None]
    assert all(sent_back[kind] == given[kind] > 0 for kind in ("figure", "company", "no such fact"))
