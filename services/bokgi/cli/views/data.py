"""How a sync, the home's status and the doctor's findings look in the terminal."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from bokgi.lib.reports.render.document import Block, Bullets, Document, Facts, Notice, Paragraph, Section, Table
from bokgi.lib.text.words import Words

if TYPE_CHECKING:
    from bokgi.app.status import HomeStatus
    from bokgi.collector.doctor import Diagnosis
    from bokgi.collector.status import TableStatus
    from bokgi.collector.sync.report import SyncReport


def status_blocks(status: "HomeStatus", words: Words, *, is_empty: bool) -> list[Block]:
    rows = [
        (
            table.table,
            f"{table.rows:,}",
            *("" if cell is None else str(cell) for cell in (table.first, table.last, table.sessions_behind)),
            _table_state(table),
        )
        for table in status.tables
    ]
    parked = status.dead_letters
    facts = [
        ("Lake", status.lake),
        ("Lake version", str(status.lake_version)),
        ("Latest finished session", str(status.latest_session)),
        ("Runs", ", ".join(f"{count} {state}" for state, count in sorted(status.runs.items())) or "none"),
        ("Dead letters", f"{parked} (see `bokgi deadletters list`)" if parked else "none"),
    ]
    listing = Table(("Table", "Rows", "First", "Last", "Sessions behind", "State"), rows, (1, 4))
    return [Notice(words("problem.empty_lake")) if is_empty else listing, Paragraph(""), Facts(facts)]


def _table_state(table: "TableStatus") -> str:
    if not table.rows:
        return "empty"
    return "stale" if table.stale else "ok"


def sync_page(report: "SyncReport", more_notes: Sequence[str], words: Words) -> Document:
    outcome = "Synced" if report.is_complete else "Some data could not be fetched"
    title = f"{outcome}: {report.calls:,} call(s), {report.downloaded_bytes / 1e6:,.1f} MB"
    blocks = [_sync_table(report), Bullets([*_sync_notes(report), *more_notes])]
    return Document(words.language, "", title, [Section("", blocks)])


def _sync_table(report: "SyncReport") -> Block:

    rows = [
        (
            kind.kind,
            kind.state,
            ", ".join(kind.vendors),
            *(
                f"{count:,}" if count else ""
                for count in (kind.added, kind.replaced, kind.revised, kind.confirmed, kind.conflicting)
            ),
        )
        for kind in report.kinds
        if kind.state != "unwatched"
    ]
    return Table(
        ("Kind", "State", "From", "Added", "Replaced", "Revised", "Confirmed", "Conflicting"), rows, (3, 4, 5, 6, 7)
    )


def _sync_notes(report: "SyncReport") -> Iterator[str]:
    """Yields a line for each gap, fallback and disabled vendor, with its fix where there is one."""
    from bokgi.collector.sync.report import describe_days
    from bokgi.lib.market.completeness import list_first_few

    for kind in report.kinds:
        if kind.unfinished:
            yield f"{kind.kind} lacks {kind.lacking}: {'; '.join(map(str, kind.failures))}."
        yield from (f"{kind.kind}: {trouble}; {', '.join(trouble.covered_by)} answered." for trouble in kind.fallbacks)
        yield from (f"{kind.kind} ({list_first_few(trouble.subjects)}): {trouble}." for trouble in kind.remarks)
        for subject, days in kind.given_up.items():
            yield f"{kind.kind} ({subject}): no vendor had {describe_days(days)}. --refresh asks again."
        if kind.articles:
            yield (
                f"{kind.kind}: articles " + ", ".join(f"{name} {count}" for name, count in kind.articles.items()) + "."
            )
    if unwatched := [kind.kind for kind in report.kinds if kind.state == "unwatched"]:
        yield f"No stock is watched for {', '.join(unwatched)}. Name one with --stock or BOKGI_WATCH."
    for off in report.vendors_off:
        yield f"{off.vendor} is off without {' and '.join(off.needs)} ({', '.join(off.kinds)})."
    if report.vendors_off:
        yield "`bokgi doctor` says where to get each key, and which agent it would help."


def doctor_page(found: "Diagnosis", words: Words) -> Document:
    title = f"The lake {'covers' if found.can_run else 'does not cover'} the latest session, {found.session}"
    sections = []
    if found.damage:
        title = "The lake or the journal cannot be read"
        sections.append(Section("", [Notice(damage) for damage in found.damage]))
    else:
        sections.append(Section("", [Paragraph("No damage was found in the lake or the journal.")]))
    if found.problem:
        sections.append(Section("", [Notice(words.reason(found.problem))]))
    sections += [Section(name, blocks) for name, blocks in _findings(found) if blocks]
    kicker = "Offline: no vendor was called." if found.offline else ""
    return Document(words.language, kicker, title, sections)


def _findings(found: "Diagnosis") -> Iterator[tuple[str, list[Block]]]:
    """Yields the title and the blocks of each of the doctor's sections."""

    vendors = [
        (
            item.vendor,
            item.state,
            str(item.newest_data or ""),
            str(item.sessions_behind or ""),
            item.problem or (f"set {' and '.join(item.needs)} ({item.signup})" if item.state == "no key" else ""),
        )
        for item in found.vendors
    ]
    yield "Vendors", [Table(("Vendor", "State", "Newest data", "Sessions behind", "Detail"), vendors, (3,))]
    yield "Terms", [Paragraph(f"{item.vendor}: {item.terms}") for item in found.vendors if item.terms]
    by_fix: dict[tuple[str, str], list[str]] = {}
    for lack in found.lacking:
        by_fix.setdefault((lack.agents, lack.fix), []).append(
            f"{lack.data} (last {lack.latest})" if lack.latest else lack.data
        )
    lacks = [(agents, ", ".join(data), fix) for (agents, fix), data in by_fix.items()]
    if lacks:
        yield "What the agents lack", [Table(("Agents", "Missing or stale", "Fix"), lacks)]
    elif not found.damage:
        yield "What the agents lack", [Paragraph("Nothing.")]
    clashes = [(item.table, item.subject, str(item.date), item.used, item.other) for item in found.conflicts]
    yield "Where sources disagree", [Table(("Table", "Of", "Date", "Used", "Other"), clashes)] if clashes else []
