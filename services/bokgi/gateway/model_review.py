"""What a run asked of the model, where the answers part from the rules, and the bill."""

from collections.abc import Iterator, Sequence

from bokgi.lib.records.model_answers import REJECTED
from bokgi.lib.records.model_calls import calls, spend_of, spending
from bokgi.lib.records.model_verdicts import AskedCase, cases_asked_in, stock_names_in
from bokgi.lib.store.journal.store import Journal
from bokgi.lib.store.wire import first_that_fit
from bokgi_contracts.core.common import Reason
from bokgi_contracts.core.runs import Run
from bokgi_contracts.discovery.events import OtherPicksFound
from bokgi_contracts.discovery.registry import order_of
from bokgi_contracts.discovery.results import Difference, Fallback, ModelReview

# A result travels as one message.
LISTED = 30
LIST_BYTES = 40 * 1024
NAMED = 5


def model_review(run: Run, journal: Journal, *, answered: bool) -> ModelReview:
    """Returns where the model parted from the rules or failed, and the bill. An unanswered run has only the bill."""
    asked = cases_asked_in(journal, run.id) if answered else []
    names = stock_names_in(journal, run.id) if answered else {}

    def difference(item: AskedCase, other: str) -> Difference:
        assert item.opinion
        sides = [item.verdict, other]
        if item.agent == "D7":
            sides = [", ".join(names.get(code, code) for code in side.split(",")) for side in sides]
        name = names.get(item.code or "")
        return Difference(
            agent=item.agent, code=item.code, name=name, verdict=sides[0], other=sides[1], opinion=item.opinion
        )

    weightiest = sorted(asked, key=_weight, reverse=True)
    differing = [difference(item, item.rules) for item in weightiest if item.differs]
    changed = [
        difference(item, item.opinion.previous_verdict or "")
        for item in weightiest
        if item.opinion and item.opinion.previous_verdict not in (None, item.verdict)
    ]
    found = journal.event(run.id, OtherPicksFound) if answered else None
    return ModelReview(
        answered=sum(item.opinion is not None for item in asked),
        differing=len(differing),
        differences=tuple(first_that_fit(differing[:LISTED], LIST_BYTES)),
        changed_since_last_asked=tuple(first_that_fit(changed[:LISTED], LIST_BYTES)),
        changed=len(changed),
        fallen_back=sum(item.failure is not None for item in asked),
        fallbacks=tuple(_fallbacks(asked, names))[:LISTED],
        by_rules=found.by_rules if found else None,
        spend=spend_of(journal, run.id),
        spend_by_agent=spending(journal, calls.run_id == run.id, by="agent"),
    )


def _weight(item: AskedCase) -> tuple[bool, bool, int]:
    """Returns a sort key for how much a case matters.

    The later an agent, the nearer its verdict is to the decision; but D1 comes first, and D9 decides nothing.
    """
    return item.agent == "D1", item.agent != "D9", order_of(item.agent)


def _fallbacks(asked: Sequence[AskedCase], names: dict[str, str]) -> Iterator[Fallback]:
    """Yields one fallback for each reason, so that a bad key is reported once.

    Outages come first, as the list may be cut short.
    """
    groups: dict[str, tuple[Reason, list[AskedCase]]] = {}
    for item in asked:
        if item.failure:
            groups.setdefault(repr(item.failure), (item.failure, []))[1].append(item)
    for reason, items in sorted(groups.values(), key=lambda group: (group[0].key == REJECTED, -len(group[1]))):
        yield Fallback(
            agents=tuple(dict.fromkeys(item.agent for item in items)),
            names=tuple(dict.fromkeys(names[item.code] for item in items if item.code))[: NAMED + 1],
            count=len(items),
            reason=reason,
        )
