"""Whatever a model returns, each figure, date and company that the reader sees is that of the fact it is said to be."""

import datetime as dt
import random
import re
from pathlib import Path

import pytest

from bokgi.domain.phrases import phrase
from bokgi.lib.llm.cases import Case
from bokgi.lib.llm.client import Advice
from bokgi.lib.llm.glossary import sections
from bokgi.lib.llm.references import write_out
from bokgi.lib.llm.sheet import Sheet
from bokgi.lib.text.words import LANGUAGES, Words
from bokgi_contracts.core.evidence import Estimate
from bokgi_contracts.core.opinions import Citation
from tests.lib.llm.helpers import consult, run
from tests.support.model_server import sound_answer, values_of

# Worked out by hand from `facts`.
WRITTEN = {
    "name": ("가나전자", "가나전자"),
    "close": ("가나전자's close (52,300 won)", "가나전자의 종가(52,300원)"),
    "ret_20d": ("가나전자's return over 20 sessions (-97.0%)", "가나전자의 20거래일 수익률(-97.0%)"),
    "op_income": (
        "가나전자's operating income in the latest quarter (-1.2bn won)",
        "가나전자의 최근 분기 영업이익(-12.0억 원)",
    ),
    "beta": ("가나전자's beta (unknown)", "가나전자의 베타(자료 없음)"),
    "rival.close": ("가나화학's close ($7.41)", "가나화학의 종가($7.41)"),
    "us_10y": ("the last published US 10-year yield (4.37%)", "최근 공표된 미국 10년 금리(4.37%)"),
    "0.filing": ("가나전자's filing on 2026-03-05 (“{close} 계약”)", "가나전자의 2026-03-05 공시(“{close} 계약”)"),
}
PLAIN = (
    "is",
    "weak",
    "but",
    "VIX at",
    "up",
    "the",
    "약합니다",
    "그러나",
    "은",
    "가",
    "로",
    ".",
    ",",
    "-",
    "(",
    ")",
    "\n",
)
INVENTED = (
    *(
        "22.4",
        "97%",
        "$7",
        "\uff12",
        "٣",
        "½",
        "Ⅶ",
        "七",
        "2026-03-06",
        "7만 원",
        "S&P 5000",
        "D10",
        "52주 매수",
        "2\u200b2",
    ),
    *("ninety percent", "nine\u200bty", "doubled", "세 배", "칠만 원", "April", "Friday", "삼월", "금요일"),
    *("가나화학", "다라건설은", "가나\u200b화학", "Nvidia", "with Acme", "\uff2e\uff36", "엔비디아가"),
    *("{target}", "{}", "{{close}}", "{close", '"a deal"', "announced a deal"),
)
NAMED = re.compile(
    r"가나|다라|nvidia|acme|\uff2e|엔비디아|nine|doubled|세 배|칠만|april|friday|삼월|금요일|[%$]", re.IGNORECASE
)


def facts():
    sheet = Sheet().add("market_figure", us_10y=4.37)
    stock = sheet.stock("가나전자").add("stock_figure", close=52_300, ret_20d=-0.97, op_income=-1.2e9, beta=None)
    sheet.under("", currency="USD").stock("가나화학", "rival").add("stock_figure", close=7.41)
    stock.event(0, "filing", dt.date(2026, 3, 5), "{close} 계약")
    return sheet.facts


@pytest.mark.parametrize("name", WRITTEN)
def test_a_fact_is_written_with_its_subject_label_period_sign_and_unit(name):
    assert tuple(map(facts()[name].phrase, LANGUAGES)) == WRITTEN[name]


@pytest.mark.parametrize("seed", range(3))
def test_no_answer_shows_a_figure_a_date_or_a_company_but_in_its_own_fact(seed, claude, desk):
    chance = random.Random(seed)
    references = [f"{{{name}}}" for name in WRITTEN]

    def text():
        pieces = [chance.choice(chance.choice([PLAIN, references])) for _ in range(chance.randint(1, 6))]
        if chance.random() < 0.3:
            pieces.insert(chance.randint(0, len(pieces)), f" {chance.choice(INVENTED)} ")
        return chance.choice([" ", " ", ""]).join(pieces)

    claude.answer = lambda shown: sound_answer(shown, summary={"en": text(), "ko": text()})
    setting = {"routes": [{"open": True}]}
    outcomes = consult(desk, [Case(str(number), facts(), setting) for number in range(100)]).values()

    assert all(isinstance(outcome, Advice) for outcome in outcomes)
    assert {outcome.opinion.corrected for outcome in outcomes} == {True, False}
    for place, language in enumerate(LANGUAGES):
        phrases = sorted((written[place] for written in WRITTEN.values()), key=len, reverse=True)
        by_code = re.compile("|".join(map(re.escape, phrases)), re.IGNORECASE)
        own_words = by_code.sub(" ", " ".join(outcome.opinion.reasoning[language] for outcome in outcomes))
        assert "weak" in own_words
        assert ([char for char in own_words if char.isnumeric()], NAMED.findall(own_words)) == ([], [])


@pytest.mark.parametrize("field", ["summary", "evidence", "verdict", "picks", "confidence", "Zeta 61,234"])
def test_no_field_of_an_answer_carries_its_figures_into_a_report(field, claude, desk):
    planted = "Zeta 61,234"
    values = {"summary": {"en": planted, "ko": planted}, "evidence": [planted], "picks": [planted]}
    claude.answer = lambda shown: sound_answer(shown, **{field: values.get(field, planted)})
    result = run(desk)
    assert planted in str(claude.asked[-1].body)
    assert not [path for path in result.reports if "Zeta" in Path(path).read_text("utf-8")]


def test_a_report_shows_the_very_value_that_the_case_has(claude, desk):
    def answer(shown):
        name = next(name for name in values_of(shown) if name.endswith(("close", "z_60d")))
        return sound_answer(shown, summary=dict.fromkeys(LANGUAGES, f"See {{{name}}}."))

    claude.answer = answer
    result = run(desk)
    assert (
        result.verdicts.D7.opinion.reasoning["en"] == f"See 가나전자's close ({result.selected.plan.close:,.0f} won)."
    )


@pytest.mark.parametrize(
    ("written", "typed", "fitted"),
    [
        ("수익률(+1%)", "가 를 는 와 으로", "이 을 은 과 로"),
        ("종가(1원)", "이 을 은 과 으로", "가 를 는 와 로"),
        ("소견(“(주)가나”)", "가 로는 와의", "이 으로는 과의"),
        ("종가(1원)", "이지만 이라는 의", "이지만 이라는 의"),
        ("KT", "가 이", "가 이"),
    ],
)
def test_a_korean_particle_is_fitted_to_the_phrase_before_it(written, typed, fitted):
    cited = {"a": Citation("a", None, {"ko": written})}
    assert [write_out(f"{{a}}{particle} 말", cited, "ko") for particle in typed.split()] == [
        f"{written}{particle} 말" for particle in fitted.split()
    ]


def test_an_article_is_written_once_and_opens_a_sentence_with_a_capital():
    cited = {"vix": Citation("vix", 16.0, {"en": "the VIX (16.00)"})}
    assert write_out("The {vix} is low. {vix} and the {vix}.", cited, "en") == (
        "The VIX (16.00) is low. The VIX (16.00) and the VIX (16.00)."
    )


def test_every_entry_of_the_glossary_can_be_written_and_no_two_of_a_section_read_alike():
    for section, entries in sections().items():
        sheet = Sheet(subject=phrase("subject.stock", name="가나"))
        sheet.add(section, {name: Estimate(1.0) if "range" in entry.unit else 1 for name, entry in entries.items()})
        for language in LANGUAGES:
            phrases = [fact.phrase(language) for fact in sheet.facts.values()]
            assert len(set(phrases)) == len(entries), section
            assert not any(Words(language)("unit.missing") in text for text in phrases), section
        assert all("가" <= entry.ko[-1] <= "힣" for entry in entries.values()), section
