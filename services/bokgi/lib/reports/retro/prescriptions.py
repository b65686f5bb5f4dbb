"""One prescription, with its cases and its record."""

import datetime as dt
from collections.abc import Iterator, Sequence

from msgspec.structs import asdict

from bokgi.domain.cycle import monday_of
from bokgi.lib.reports.render.document import Card, Tone
from bokgi.lib.reports.retro.cases import case_text, expected_text
from bokgi.lib.text.words import Words
from bokgi_contracts.retro.prescriptions import Case, Prescription
from bokgi_contracts.retro.results import Diagnosed, Retro

TONES: dict[str, Tone] = {"PROPOSED": "caution", "ACTIVE": "good"}
CASES_SHOWN = 3


def _case_lines(cases: Sequence[Case], most: int | None, words: Words) -> list[str]:
    """Returns a line for each of the `most` largest surprises, or for all, in the order of their days."""
    worst = sorted(cases, key=lambda case: -abs((case.actual or 0) - (case.expected or 0)) / case.threshold)[:most]
    return [_case_line(case, words) for case in cases if case in worst]


def _case_line(case: Case, words: Words) -> str:
    line = words("prescription.case", case=case_text(case, words), verdict=case.verdict)
    return line if case.expected is None else f"{line} {expected_text(case, words)}"


def new_defects(retro: Retro) -> list[Diagnosed]:
    """Returns the defects that have a case in this week, the most frequent first.

    A prescription that failed by doing harm is escalated on its old cases.
    """
    return [found for found in retro.defects if any(case.date >= retro.monday for case in found.cases)]


def defect_card(found: Diagnosed, words: Words) -> Card:
    """Returns the card of a defect for which nothing new is prescribed."""
    lines = [
        words("prescription.showing", count=len(found.cases), weeks=found.weeks_seen),
        *_case_lines(found.cases, CASES_SHOWN, words),
    ]
    title = words("prescription.also", defect=words(f"defect.{found.defect}"))
    return Card(title, words("prescription.nothing_new"), "plain", lines)


def untreated_defect_cards(retro: Retro, words: Words) -> list[Card]:
    """Returns a card for each of the week's defects that got no prescription."""
    treated = {item.defect for item in retro.prescriptions if item.week == retro.monday}
    return [defect_card(found, words) for found in new_defects(retro) if found.defect not in treated]


def _command_keys(item: Prescription, *, has_all_cases: bool) -> Iterator[str]:
    if item.state == "PROPOSED":
        yield "prescription.approve"
        return
    if item.state == "ACTIVE" and item.reviews and item.reviews[-1].finding == "FAILED":
        yield "prescription.roll_back"
    if not has_all_cases:
        yield "prescription.show"


def prescription_card(item: Prescription, words: Words, *, cases: int | None = None, commands: bool = True) -> Card:
    """Returns a prescription's card, with so many of its cases, or with all of them for None.

    With `commands`, it names those that decide on it and show the rest.
    """
    viewpoints = "; ".join(f"{words(f'focus.{name}')} ({words(f'looks_at.{name}')})" for name in item.viewpoints)
    week = monday_of(item.cases[0].date) if item.cases else item.week
    lines = [
        words(
            "prescription.committee" if len(item.viewpoints) > 1 else "prescription.viewpoint", viewpoints=viewpoints
        ),
        words("prescription.evidence", count=len(item.cases), week=week, weeks=item.weeks_seen),
    ]
    if item.after_failure_of:
        lines.append(words("prescription.escalates", id=item.after_failure_of))
    lines += _case_lines(item.cases, cases, words)
    if item.state != "PROPOSED" and item.since and item.since < (item.until or dt.date.max):
        lines.append(
            words("prescription.between" if item.until else "prescription.since", since=item.since, until=item.until)
        )
    for review in item.reviews:
        records = (
            words("prescription.viewpoint_record", focus=words(f"focus.{name}"), right=right, calls=calls)
            for name, (right, calls) in review.viewpoint_calls.items()
            if calls
        )
        lines.append(" ".join([words("prescription.review", **asdict(review)), *records]))
    if commands:
        lines += (words(key, id=item.id) for key in _command_keys(item, has_all_cases=cases is None))
    title = words("prescription.heading", week=item.week, defect=words(f"defect.{item.defect}"))
    return Card(title, words.format_field(item.state, "term"), TONES.get(item.state, "plain"), lines)
