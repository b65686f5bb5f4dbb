"""The ratings that the voting teams give a stock by rules, with no study run."""

from bokgi.lib.analysis import tally
from bokgi.lib.analysis.dossier import Dossier
from bokgi.lib.analysis.levels import obstacles
from bokgi.lib.analysis.thesis import reports_of
from bokgi.lib.settings import Settings
from bokgi.lib.teams import load_team
from bokgi_contracts.account.book import TeamRating

# The debate is left out: its rating comes of argument, and needs a study.
VOTING_TEAMS = ("quick", "panel")


def ratings_by_rules(dossier: Dossier, settings: Settings) -> list[TeamRating]:
    """Returns each voting team's rating, which is the one that its study by rules would give."""
    teams = {name: load_team(name, settings) for name in VOTING_TEAMS}
    if any(obstacles(dossier)):
        return [TeamRating(name, "NO_TRADE") for name in teams]
    ratings = []
    for name, team in teams.items():
        reports = reports_of(dossier, team.analysts)
        counted = tally.count(reports, team)
        has_quorum = not any(tally.no_quorum(reports, counted, team))
        ratings.append(TeamRating(name, tally.vote(reports, counted, team)[0] if has_quorum else "NO_TRADE"))
    return ratings
