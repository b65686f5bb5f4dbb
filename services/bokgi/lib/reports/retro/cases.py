"""A marked call in words. A move that is measured against something always says against what."""

from bokgi.domain.panels.korea import INDICES
from bokgi.domain.us_market import SECTOR_MEMBERS
from bokgi.lib.text.words import Words
from bokgi_contracts.retro.prescriptions import Case


def case_text(case: Case, words: Words, *, from_the_open: bool = False) -> str:
    """Returns what was called, and what came of it."""
    measure = _measure_of(case)
    target = words(f"card.{case.target}") if case.target in INDICES else case.target
    if case.source == "premise":
        target = words("card.us_target", target=case.target)
    call = words(f"case.{measure if measure in ('own', 'plan') else 'relative'}_{case.direction}")
    result = words(f"case.move_{measure}", move=case.actual)
    key = "case.from_the_open" if from_the_open else "case.line"
    return words(key, date=case.date, target=target, call=call, result=result)


def expected_text(case: Case, words: Words) -> str:
    """Returns the size of move that the call expected."""
    return words("case.expected", move=words(f"case.move_{_measure_of(case)}", move=case.expected))


def _measure_of(case: Case) -> str:
    """Returns what the case's move is measured against, which is "own" for a plain return."""
    if case.source in ("discover", "plan"):
        return case.source
    if case.source == "premise":
        return "sector" if case.target in SECTOR_MEMBERS else "own"
    return "own" if case.target in INDICES else "theme"
