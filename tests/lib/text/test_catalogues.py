import re
from collections import Counter
from pathlib import Path
from string import Formatter
from typing import get_args

import pytest

import bokgi
from bokgi.domain.fills import NoFill
from bokgi.domain.formulas.fields import FIELDS
from bokgi.domain.signals import CHART_SIGNALS
from bokgi.lib.text.words import LANGUAGES, PARTS, Words, catalogue
from bokgi_contracts.core.runs import Status
from bokgi_contracts.discovery.agents.chart import Scenario
from bokgi_contracts.discovery.agents.macro import Regime
from bokgi_contracts.discovery.agents.positions import ChartWarnings
from bokgi_contracts.discovery.agents.strength import StrengthTrend


def placeholders(language):
    # A word that the catalogue lacks is shown as it is, so English leaves out those that are English already.
    texts = {key: text for key, text in Words(language).texts.items() if not key.startswith("word.")}
    names = {key: {name for _, name, _, _ in Formatter().parse(text) if name} for key, text in texts.items()}
    return names | {"unit.big_dollars": set()}  # Billions in English, 억 in Korean.


def test_both_languages_have_the_same_keys_and_placeholders():
    assert placeholders("en") == placeholders("ko")
    assert set(Words("en").texts) <= set(Words("ko").texts)


def test_every_sentence_that_a_page_replaces_exists():
    texts = Words("en").texts
    replaced = {key.removeprefix("on_page.") for key in texts if key.startswith("on_page.")}
    assert {key for key in replaced - set(texts) if not key.startswith("word.")} == {"gate"}


def test_every_key_that_the_code_names_exists():
    sections = "|".join({key.partition(".")[0] for key in Words("en").texts})
    sources = "".join(path.read_text("utf-8") for path in Path(bokgi.__file__).parent.rglob("*.py"))
    named = set(re.findall(rf"""["']((?:{sections})\.\w*[^\W_])["']""", sources))
    assert len(named) > 100
    assert named - set(Words("en").texts) == {"calendar.toml", "error.no_team"}  # A file's name, and an example.


@pytest.mark.parametrize(
    ("section", "names"),
    [
        ("title", get_args(Status)),
        ("d1", get_args(Regime)),
        ("d2", get_args(Scenario)),
        ("d3", get_args(StrengthTrend)),
        ("d8", ChartWarnings.__struct_fields__),
        ("d8", ("exited", "delisted", "stopped", "target_hit", *get_args(NoFill))),
        ("field_heading", FIELDS),
        ("signal", [signal.name for signal in CHART_SIGNALS]),
    ],
)
def test_every_key_that_the_code_builds_exists(section, names):
    assert {f"{section}.{name}" for name in names} - set(Words("en").texts) == set()


@pytest.mark.parametrize("language", LANGUAGES)
def test_every_template_takes_a_missing_value_without_showing_a_zero(language):
    words = Words(language)
    for key, names in placeholders(language).items():
        if names and not key.startswith("error."):
            assert words("unit.missing") in words(key, **dict.fromkeys(names))


@pytest.mark.parametrize("language", LANGUAGES)
def test_no_key_is_in_two_files(language):
    counts = Counter(key for part in PARTS for key in catalogue(language, part))
    assert [key for key, count in counts.items() if count > 1] == []


@pytest.mark.parametrize(("spec", "text"), [("+.1%", "+0.0%"), (".0%", "0%"), (",.2f", "0.00"), ("points", "+0.0 pts")])
def test_a_fall_that_rounds_to_zero_has_no_minus_sign(spec, text):
    assert Words("en").format_field(-0.0001, spec) == text
