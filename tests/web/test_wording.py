"""What the pages say: a command is a link, and nothing is a raw code."""

import html
import re

import pytest

from bokgi.lib.text.words import LANGUAGES, Words
from bokgi.web.page_words import PageWords, to_html, to_plain

RAW_CODE = re.compile(
    r"`|--[a-z]|\bD[1-9]\b|\.K[SQ]\b|\b(?:KRW|USD|WALCL|DGS10|POSITIVE|NEGATIVE|BUY|HOLD|HIT|MISS|DULL|WEAK|OUT)\b"
    r"|\b(?!BOKGI_|ANTHROPIC_)[A-Z]+_[A-Z_]+\b|\((?:을|를|은|는|이|가|와|과)\)"
)


def pages_from_today(client):
    """Yields the address and the text of one page of each kind that links lead to."""
    waiting = ["/"]
    kinds = set()
    for path in waiting:
        kind = re.sub(r"\d+|=[^&]*", "", path)
        if kind in kinds or "lang=" in path:
            continue
        kinds.add(kind)
        page = client.get(path)
        if "<main" in page.text and "text/html" in page.headers["content-type"]:
            waiting += map(html.unescape, re.findall(r'<a [^>]*?href="(/[^"#]*)', page.text))
            main = page.text.partition("<main")[2].partition("</main>")[0]
            yield path, html.unescape(re.sub(r"(?s)<(script|textarea).*?</\1>|<[^>]*>", " ", main))


@pytest.mark.parametrize("language", LANGUAGES)
def test_no_page_shows_a_raw_code(client, language):
    client.headers["Accept-Language"] = language
    pages = dict(pages_from_today(client))
    assert {"reports", "stocks", "lab", "runs", "actions"} <= {path.split("/")[1] for path in pages}
    assert {path: found for path, text in pages.items() if (found := RAW_CODE.findall(text))} == {}


def test_a_command_in_a_sentence_links_to_its_form_and_one_in_a_name_stays_text():
    name = "`bokgi account write-off 005930`"
    terms = {"name": name, "code": "AAPL", "date": "2026-03-31", "shares": "5", "account": " --account isa"}
    sentence = PageWords("en")("question.delisting", **terms)
    links = re.findall(r'href="(.*?)"', str(to_html(sentence)).replace("&amp;", "&"))
    assert links == [
        "/actions/merger?stock=AAPL&date=2026-03-31&account=isa",
        "/actions/sell?stock=AAPL&shares=5&date=2026-03-31&force=true&account=isa",
        "/actions/write_off?stock=AAPL&date=2026-03-31&account=isa",
    ]
    assert to_plain(sentence).startswith(name)
    assert "`bokgi account merger" in Words("en")("question.delisting", **terms)


@pytest.mark.parametrize(
    ("text", "marked"),
    [
        ("+1.5% and -3,000원", ["+1.5%", "-3,000원"]),
        ("2026-06-30, mock-R1, -0.0%", []),
        ("(-$12.50)", ["-$12.50"]),
        ("-3.8tn won, net", ["-3.8tn won"]),
    ],
)
def test_only_signed_figures_are_coloured(text, marked):
    assert re.findall(r'<span class="\w+">(.*?)<', to_html(text)) == marked


def test_a_korean_particle_fits_the_link_before_it():
    assert "받기를 실행" in to_plain(PageWords("ko")("error.stock_no_us_listing", cause=""))


def test_korean_calls_a_link_no_command_and_a_field_no_option():
    words = PageWords("ko")
    assert to_plain(words("error.paper_not_started")).endswith("모의 계좌 열기로 개설하세요.")
    assert "`bokgi paper start` 명령으로" in Words("ko")("error.paper_not_started")
    assert "bokgi import 명령으로" in to_plain(words("error.sync_offline"))
    assert "항목을 선택하세요" in words("error.trade_repeated", name="가나전자", fills="E1", id="E1")
