"""What a model's own words may not hold: a figure, a date, a name, a quotation or a report of an event.

Nothing here asks whether the words are true. Whatever could be true or false in that way must be a reference.
"""

import re
import unicodedata
from collections.abc import Iterator

from bokgi.lib.llm.companies import Companies

# Their digits are no figure.
NAMES_WITH_DIGITS = re.compile(
    r"""(?<![A-Za-z])D[1-9](?![\d.,]?\d)
    |(?:S&P\ ?500|(?:KOSPI|코스피)\ ?200|(?:Nasdaq|나스닥)\ ?100)(?![\d.,]?\d|\ ?(?:points|pts|won|포인트|원))
    |(?<!\d)(?:52-week(?=\ (?:high|low))|52주(?=\ ?[최신]?[고저][가점])|2차전지)""",
    re.VERBOSE,
)
FIGURE = re.compile(
    r"""[%‰$₩€£¥]|\bper\ ?cent(?!age)|퍼센트
    |\b(?:three|four|five|six|seven|eight|nine|ten|eleven|twelve|(?:thir|four|fif|six|seven|eigh|nine)(?:teen|ty)
        |twenty|forty|(?:dozen|hundred|thousand|[mb]illion|trillion)s?)(?:fold|th)?\b
    |\b(?:two[- ](?:(?:straight|consecutive)\ )?(?:sessions?|days?|weeks?|months?|quarters?|years?
            |bars?|closes|times|won|dollars?|thirds)|twofold
        |one[- ](?:won|dollar|third)|a\ (?:third|quarter|fifth)\ of|by\ (?:a\ )?(?:half|third|quarter|fifth)
        |(?:twice|double|triple)\ (?:the|as|its|that|last)|lost\ half
        |doubled|tripled|quadrupled|halved|(?:double|triple)[- ]digits?)\b
    |(?<![가-힣])(?:(?:세|석|네|넉|다섯|여섯|일곱|여덟|아홉|열|스무|서른|마흔)(?=\ |배)|이틀|사흘|나흘|닷새|열흘|반토막
        |절반으로\ (?:줄었|떨어|감소)|[삼사오육칠팔구십]\ ?(?:년|개월)
        |두\ ?(?:배(?![경당])|달|주(?![가식요체장])|개월|분기|거래일|자릿수)
        |[일이삼사오육칠팔구수]?[십백천만억조][일이삼사오육칠팔구십백천만억조]*
            \ ?(?:원(?![인유자가])|배(?![경당])|달러|프로(?![그젝세])|포인트))""",
    re.IGNORECASE | re.VERBOSE,
)
DATE = re.compile(
    r"""\b(?:january|february|april|june|july|august|september|october|november|december
        |(?:in|since|last|of)\ (?:march|may)|(?:mon|tues|wednes|thurs|fri|satur|sun)days?
        |(?:first|second|third|fourth)[- ]quarter)\b
    |[월화수목금토일]요일|(?<![가-힣])(?:[삼사오칠팔구]|유|시|십[일이])월""",
    re.IGNORECASE | re.VERBOSE,
)
QUOTATION_MARKS = re.compile(r"[\"“”„«»「」『』{}]")
EVENT = re.compile(
    r"""\b(?:announced|signed|won\ (?:an?|the)|acquired|launched|unveiled|(?:was|been)\ (?:awarded|sued)|resigned
        |(?:received|won|secured)\ (?:\w+\ )?approval|bought\ back
        |(?:cut|raised)\ (?:interest\ )?rates|news\ (?:of|that)
        |(?:after|following)\ (?:an?|the|its)\ (?:\w+\ )?(?:merger|takeover|lawsuit|recall|deal|contract|approval)
        |an?\ (?:fire|strike|explosion|accident)\ at)\b
    |소식[에이으]|(?:인하|인상)(?:해\ |하면서)|(?:합병|승인|화재|소송|파업|리콜)(?:\ 이후|으?로\ )
    |(?:발표|공시|체결|수주|인수|출시|소각|피소|사임|합병|인하|인상)(?:했|하였|됐|되었)|(?:승인|허가)[을를]?\ ?받았""",
    re.IGNORECASE | re.VERBOSE,
)
CAPITALISED = re.compile(r"(?<![A-Za-z])[A-Z][A-Za-z_&]+")
IN_MID_SENTENCE = re.compile(r"[^\s.!?:;]\s*$")
# Capitalised words that name no company. The prompt's own, such as its verdicts, are allowed too.
PROPER_NAMES = re.compile(
    "AI|American?|ATR|Bollinger|China|Chinese|CNN|DART|EPS|ETFs?|Europe(?:an)?|Exchange|Fed(?:eral)?|FOMC|GDP|HBM|IT|"
    "Japan(?:ese)?|Korean?|KOSDAQ|KOSPI|KRX|MACD|Nasdaq|New|PBR|PER|Reserve|ROE|RSI|S&P|Seoul|Street|Treasur(?:y|ies)|"
    "US|VIX|VKOSPI|Wall|York"
)
# Format characters and combining marks, which could split a word without showing.
UNSEEN = ("Cf", "Mn")


def faults(words: str, vocabulary: frozenset[str], companies: Companies, *, cites_event: bool) -> Iterator[str]:
    """Yields what the words hold that only a reference may. `vocabulary` has the words of the agent's prompt."""
    text = "".join(char for char in unicodedata.normalize("NFKC", words) if unicodedata.category(char) not in UNSEEN)
    unnamed = NAMES_WITH_DIGITS.sub("~", words)
    if numeral := next((word for word in unnamed.split() if any(map(str.isnumeric, word))), None):
        yield f"{numeral[:20]!r} is a figure or a date of your own"
    for pattern, what in ((FIGURE, "a figure"), (DATE, "a date")):
        if found := pattern.search(text):
            yield f"{found[0]!r} is {what} of your own"
    for name in dict.fromkeys([*companies.named_in(text, vocabulary), *_other_names(text, vocabulary)]):
        yield f"{name[:40]!r} is a name"
    if found := QUOTATION_MARKS.search(text):
        yield f"{found[0]} may only be code's"
    if not cites_event and (found := EVENT.search(text)):
        yield f"{found[0]!r} reports an event, and the statement refers to no filing or headline"


def _other_names(text: str, vocabulary: frozenset[str]) -> Iterator[str]:
    """Yields the words that are written as names, and are not known to be the name of something else."""
    for word in CAPITALISED.finditer(text):
        is_name = not word[0].istitle() or IN_MID_SENTENCE.search(text[: word.start()])
        if is_name and not PROPER_NAMES.fullmatch(word[0]) and word[0] not in vocabulary:
            yield word[0]
