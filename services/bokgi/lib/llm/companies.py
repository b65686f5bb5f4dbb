"""The companies that a sentence names: listed ones by their names, and others by the look of theirs."""

import re
import unicodedata
from collections.abc import Iterable, Iterator

PARTICLES = re.compile(
    "(?:은|는|이|가|을|를|의|와|과|도|만|에|에서|에게|보다|처럼|로|으로|나|며|고|라는|입니다|였습니다|까지|부터|만큼|마저"
    "|조차|대비){0,2}"
)
LONG_NAME = 4
WORD = re.compile(r"[\w&]+")
COMPANY_LIKE = re.compile(
    r"[\w&]{2,}?(?:전자|화학|제약|바이오|건설|증권|중공업|홀딩스|테크|생명|(?<![충발])전기|그룹|물산|솔루션)"
)
ENGLISH_SUFFIX = re.compile(r"(?:[ ,.]+(?:co|corp|corporation|inc|ltd|limited|company)\b)+\.?$", re.IGNORECASE)
# Groups, and the foreign companies that Korean investors follow. No Korean listing has these as a whole name.
WELL_KNOWN = re.compile(
    "samsung|hyundai|hynix|hanwha|lotte|doosan|posco|kakao|naver|nvidia|apple|tesla|microsoft|amazon|google|intel|"
    "micron|broadcom|삼성|삼전|하이닉스|롯데|포스코|네이버|엔비디아|애플|테슬라|마이크로소프트|아마존|구글|인텔|"
    "마이크론|브로드컴",
    re.IGNORECASE,
)
# Listed companies have these names, or they end as companies' names do, but a sentence usually means the word.
ORDINARY_WORDS = re.compile(
    "대상|선진|전방|배럴|나노|남성|태양|진도|진영|동양|동서|동방|국보|신흥|채비|캐리|대원|이루다|유니크|삼기|한창|서한|신원|"
    "러셀|디바이스|NEW|NICE|TP|석유화학|정밀화학|전기전자|제약바이오|의료바이오|바이오테크|하이테크|해외건설|유가증권|"
    "수익증권|(?:비교|상위|하위|선두|선도)그룹"
)


def _key(name: str) -> str:
    """Returns a name without its spaces and punctuation."""
    return "".join(WORD.findall(unicodedata.normalize("NFKC", name)))


class Companies:
    """Finds company names in prose."""

    def __init__(self, listing: Iterable[tuple[str, str | None]]) -> None:
        """Takes each company's name and English name."""
        self.names: set[str] = set()
        self.english: set[str] = set()
        for name, english in listing:
            self.names.add(_key(name))
            self.english.add(_key(ENGLISH_SUFFIX.sub("", english or "")).lower())

    def named_in(self, text: str, vocabulary: frozenset[str]) -> Iterator[str]:
        """Yields each word that is a company's name, unless `vocabulary` shows it to be an ordinary English word."""
        for word in WORD.findall(text):
            stems = (word[:end] for end in range(len(word), 1, -1) if PARTICLES.fullmatch(word, end))
            yield from (stem for stem in stems if stem.lower() not in vocabulary and self._is_name(stem))
            # A long name is no part of another word, whatever ending follows it.
            starts = (word[:end] for end in range(LONG_NAME, len(word)) if not word[:end].isascii())
            yield from (start for start in starts if start in self.names and not ORDINARY_WORDS.fullmatch(start))

    def _is_name(self, word: str) -> bool:
        if ORDINARY_WORDS.fullmatch(word):
            return False
        in_english = word[0].isupper() and word.lower() in self.english
        return word in self.names or in_english or bool(WELL_KNOWN.fullmatch(word) or COMPANY_LIKE.fullmatch(word))
