"""Which headlines and filings count as materials, and for which theme."""

import pytest
from polars import col

from bokgi.domain.panels.paths import ThemePaths
from bokgi.lib.market.materials import read_materials
from bokgi.lib.market.panels import read_korea
from tests.briefing.support import CALENDAR, DAY, EVE, at, rows_of, world
from tests.support.markets import desk_at, load

# A headline, its source's label, and whether it moves the theme: None if it is no material at all.
HEADLINES = [
    ("게임주 일제히 강세", None, True),
    ("게임 업계, 신작 경쟁 본격화", None, True),
    ("게임 산업의 미래", None, True),
    ("게임 영업이익 급증", None, True),
    ("중소형사 영업이익 급증", "게임", False),
    ("AI가 바꾼 메모리 게임의 룰", None, None),
    ("게임은 끝났다", "게임", None),
    ("법원, 내달 회생절차 개시 여부 결정", "게임", None),
    ("게임 개발사 대표 횡령", None, None),
]
FILINGS = {"사업보고서 (2025.12)": True, "[기재정정]사업보고서 (2025.12)": False, "[기재정정]회생절차개시신청": True}


@pytest.fixture(scope="module")
def materials(tmp_path_factory):
    tables = world()
    first = tables["themes"]["theme"][0]
    news = ({"ts": at(EVE, "18:00"), "title": title, "theme": label} for title, label, _ in HEADLINES)
    filings = ({"date": EVE, "code": f"DM{place + 1:04}", "title": title} for place, title in enumerate(FILINGS))
    tables["themes"] = tables["themes"].with_columns(col("theme").replace(first, "게임"))
    tables["news"] = rows_of("news", *news)
    tables["disclosures"] = rows_of("disclosures", *filings)
    desk = load(desk_at(tmp_path_factory.mktemp("home")), tables)
    snapshot = desk.lake.snapshot(at(DAY, "08:30"))
    paths = ThemePaths(read_korea(snapshot, CALENDAR, EVE, 70, sized_on=EVE))
    return {item.title: item for item in read_materials(snapshot, CALENDAR, paths, at(EVE, "00:00")).found}


@pytest.mark.parametrize(("title", "moves_theme"), [(title, moves) for title, _, moves in HEADLINES])
def test_a_headline_reaches_a_theme_by_an_industrys_name_or_an_event_of_business(materials, title, moves_theme):
    if moves_theme is None:
        assert title not in materials
    else:
        assert (materials[title].themes[0].theme, materials[title].moves_theme) == ("게임", moves_theme)


def test_a_corrected_report_is_no_news_but_corrected_distress_is(materials):
    assert {title: title in materials for title in FILINGS} == FILINGS
