"""The catalogue as a page says it: a command becomes a link to what does the same here, and an option its field.

A gate and a macro series go by their names, and a verdict loses its capitals. The catalogue's section `on_page`
replaces the sentences that have the same keys. Only the catalogue's own templates are read for commands: a name or a
headline that looks like one stays text.
"""

import re
import secrets
import unicodedata
from collections.abc import Sequence
from functools import cache
from itertools import accumulate, pairwise
from typing import Any
from unicodedata import east_asian_width

from markupsafe import Markup, escape

from bokgi.domain.features.macro import EXPECTED
from bokgi.domain.formulas.fields import FIELDS
from bokgi.lib.text.words import Words, catalogue
from bokgi.web.actions import ACTIONS, Action
from bokgi.web.widgets import address

# Nobody's text can hold these, as they are drawn anew in each process.
QUOTE = f"\x02{secrets.token_hex(8)}\x02"
MARK = f"\x03{secrets.token_hex(8)}\x03"
MARKED = re.compile(f"{MARK}(.*?){MARK}(.*?){MARK}", re.DOTALL)
OPTION = re.compile(r"(?<![\w-])(--[a-z][a-z-]*)( 옵션)?")
PLACEHOLDER = re.compile(r"[A-Z_]+|[가-힣_]+")
SIGNED = re.compile(r"(?<![\w.%)-])([+-])\$?\d(?:[\d,.]*\d)?(?:%p?|[조억만]? ?원|(?:tn|bn|m|k)? won| pts)?")
GATE = re.compile(r"(?<![A-Za-z0-9{_.])D[1-9](?![A-Za-z0-9_])")
VERDICT = re.compile(
    r"\b(POSITIVE|NEUTRAL|NEGATIVE|UNKNOWN|UNAVAILABLE|HOLD|WARN|EXIT|BUY|SELL|OVERWEIGHT|UNDERWEIGHT"
    r"|HIT|PARTIAL|MISS|REVERSE|PENDING|SHARP|DULL|ADEQUATE|WEAK|FAILED|IN|OUT)\b"
)
SERIES = re.compile(rf"\b({'|'.join(EXPECTED)})(?![A-Z0-9_])")
# Each Korean particle after a vowel, and after a consonant.
PARTICLES = (("는", "은"), ("를", "을"), ("가", "이"), ("와", "과"), ("로", "으로"))
PARTICLE = r"(?:(으로|[는은를을가이와과로])(?![가-힣]))?"
GATE_AND_PARTICLE = re.compile(f"({GATE.pattern}){PARTICLE}")
QUOTED = re.compile(f"{QUOTE}(.*?){QUOTE}( 명령)?{PARTICLE}", re.DOTALL)
# A command's option is attached, and a form's is ticked.
ATTACHED = re.compile(r"(--[a-z-]+)(?: 옵션)?[을를] 붙이")
# The commands that only read, with the page that shows the same and the key of its name.
PAGES = {
    "account": ("/account", "web.account"),
    "account entries": ("/account/entries", "web.entries"),
    "account list": ("/account", "web.account"),
    "deadletters list": ("/deadletters", "web.dead_letters"),
    "doctor": ("/settings", "web.settings"),
    "fields": ("/lab/fields", "scan.fields"),
    "orders list": ("/account/orders", "web.orders"),
    "portfolio": ("/lab/portfolio", "web.lab_portfolio"),
    "prescriptions list": ("/prescriptions", "web.prescriptions"),
    "prescriptions show": ("/prescriptions", "web.prescriptions"),
    "retro lenses": ("/lenses", "web.lenses"),
    "review": ("/", "web.plan"),
    "runs": ("/runs", "web.runs"),
    "scan": ("/lab/scan", "web.lab_scan"),
    "schedule": ("/settings", "web.settings"),
    "status": ("/settings", "web.settings"),
    "strategies": ("/backtests", "web.lab"),
}


class PageWords(Words):
    """Words whose sentences carry marks, which `to_html` turns into links and `to_plain` removes."""

    def text(self, key: str) -> str | None:
        own = self._on_page(key)
        template = super().text(key) if own is None else own
        return template and _title_case_verdicts(self._with_gates_named(template))

    def format_field(self, value: Any, format_spec: str) -> str:
        if format_spec not in ("word", "term") or not isinstance(value, str):
            return super().format_field(value, format_spec)
        if GATE.fullmatch(value):
            return super().format_field(value, "word").removeprefix(f"{value} ")
        if own := self._on_page(f"word.{value}"):
            return own
        word = super().format_field(value, format_spec)
        return word.capitalize() if VERDICT.fullmatch(word) else word

    def _on_page(self, key: str) -> str | None:
        return catalogue(self.language, "web/desk.").get(f"on_page.{key}")

    def _with_gates_named(self, template: str) -> str:
        for gate in set(GATE.findall(template)):
            name = self.word(gate)
            template = template.replace(f" ({gate})", "").replace(f"({gate})", "").replace(f"{gate} {name}", name)

        def named(found: re.Match[str]) -> str:
            return _with_particle(str(self._on_page("gate")).format(name=self.word(found[1])), found[2])

        return GATE_AND_PARTICLE.sub(named, template)

    def __call__(self, key: str, /, **values: object) -> str:
        if key == "error.formula_wrong":
            before, after = _split_at_mark(str(values["formula"]), str(values["mark"]))
            return self("error.web_formula_wrong", problem=values["problem"], before=before, after=after)
        # An error about a number names its argument or option.
        if isinstance(values.get("what"), str):
            values["what"] = self._field_name(str(values["what"]))
        if key == "error.formula_field" and (field := self._field_headed(str(values["name"]))):
            values["near"] = self("error.formula_near", names=field)
        if isinstance(values.get("series"), str):
            values["series"] = SERIES.sub(lambda series: self.word(series[0]), str(values["series"]))
        return QUOTED.sub(self._as_link, self.vformat(_page_template(self.language, key), (), values))

    def template(self, key: str) -> str:
        """Returns the key's template with its options as fields, and its commands between quotation marks."""
        template = self.text(key)
        if template is None:
            raise KeyError(key)
        parts = ATTACHED.sub(r"\1 항목을 선택하", template).split("`")
        parts[::2] = (OPTION.sub(self._as_field, prose) for prose in parts[::2])
        return QUOTE.join(parts)

    def _field_headed(self, heading: str) -> str | None:
        """Returns the formula's field that a scan shows under this heading, such as 시가총액."""
        return next((field for field in FIELDS if self(f"field_heading.{field}") == heading), None)

    def _as_field(self, option: re.Match[str]) -> str:
        """Returns an option as its field. One that no form has stays an option."""
        name = self._field_name(option[1])
        return option[0] if name == option[1] else name + (" 항목" if option[2] else "")

    def _as_link(self, quoted: re.Match[str]) -> str:
        """Returns a quoted command as its link, which Korean no longer calls a command, or else as code."""
        marked = self._marked(quoted[1])
        is_code = marked.startswith(MARK * 2)
        return _with_particle(marked + (quoted[2] or "") if is_code else marked, quoted[3])

    def _field_name(self, option: str) -> str:
        """Returns the label of the field that stands for a command's option or argument, if there is one."""
        label = self.text(f"label.{_parameter(option)}")
        return f"‘{label}’" if label else option  # noqa: RUF001

    def _marked(self, quoted: str) -> str:
        """Returns the marks for a link to what does this command's job. Anything else is marked as code."""
        program, *typed = quoted.split() or [""]
        actions = {action.command: action for action in ACTIONS.values() if action.command}
        for length in range(len(typed) if program == "bokgi" else 0, 0, -1):
            command = " ".join(typed[:length]).replace("orders reject", "orders cancel")
            if action := actions.get(command):
                href = address("actions", action.name, **_form_values(action, typed[length:]))
                return f"{MARK}{href}{MARK}{self(f'form.{action.name}')}{MARK}"
            if command in PAGES:
                path, key = PAGES[command]
                options = dict(pairwise(typed[length:]))
                href = address(*path.split("/")[1:], book=options.get("--account"), strategy=options.get("--strategy"))
                return f"{MARK}{href}{MARK}{self(key)}{MARK}"
        return f"{MARK}{MARK}{quoted}{MARK}"


@cache
def _page_template(language: str, key: str) -> str:
    return PageWords(language).template(key)


def _title_case_verdicts(text: str) -> str:
    return VERDICT.sub(lambda verdict: verdict[0].capitalize(), text)


def _split_at_mark(formula: str, mark: str) -> tuple[str, str]:
    """Splits a formula where the mark under it points. A page wraps its lines, which would move such a mark."""
    widths = (2 if east_asian_width(letter) in "WF" else 1 for letter in formula)
    place = sum(end <= mark.find("^") for end in accumulate(widths))
    return formula[:place], formula[place:]


def _with_particle(word: str, particle: str | None) -> str:
    """Returns the word with the form of a Korean particle that its last sound takes."""
    last = to_plain(word)[-1:]
    if particle is None or not "가" <= last <= "힣":
        return word + (particle or "")
    final = unicodedata.normalize("NFD", last)[2:]
    after_vowel, after_consonant = next(pair for pair in PARTICLES if particle in pair)
    is_open = not final or (after_vowel == "로" and final == "\N{HANGUL JONGSEONG RIEUL}")
    return word + (after_vowel if is_open else after_consonant)


def _parameter(option: str) -> str:
    name = option.removeprefix("--").replace("-", "_").lower()
    return {"from": "first", "to": "last"}.get(name, name)


def _form_values(action: Action, typed: Sequence[str]) -> dict[str, str]:
    """Returns the fields that a command's arguments and options fill. A placeholder, such as PRICE, fills none."""
    kinds = {one.name: one.annotation for one in action.parameters}
    arguments = iter(kinds)
    values = {}
    words = iter(typed)
    for word in words:
        option, _, value = word.partition("=")
        name = _parameter(option) if word.startswith("--") else next(arguments, "")
        if not word.startswith("--"):
            value = word
        elif not value:
            value = "true" if kinds.get(name) is bool else next(words, "")
        # A US symbol and a currency look like placeholders.
        is_real = name in ("stock", "currency") and value not in ("STOCK", "종목")
        if name in kinds and (is_real or not PLACEHOLDER.fullmatch(value)):
            values[name] = value
    return values


def to_plain(text: str) -> str:
    """Returns the text with each link as its label alone."""
    return MARKED.sub(r"\2", text)


def to_html(text: str) -> Markup:
    """Returns the text escaped, with its links, and with each signed figure marked as a rise or a fall."""
    pieces = MARKED.split(str(text))
    html = _with_moves(pieces[0])
    for href, label, after in zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True):
        html += Markup('<a href="{}">{}</a>').format(href, label) if href else Markup("<code>{}</code>").format(label)
        html += _with_moves(after)
    return html


def _with_moves(text: str) -> Markup:
    def coloured(figure: re.Match[str]) -> str:
        if not re.search("[1-9]", figure[0]):
            return figure[0]
        return f'<span class="{"rise" if figure[1] == "+" else "fall"}">{figure[0]}</span>'

    return Markup(SIGNED.sub(coloured, escape(text)))
