"""Running and saving a factor's study, and reading those that this host has saved."""

from bokgi.app.runs import NotFound
from bokgi.domain.errors import BokgiError
from bokgi.domain.parsing import parse_json
from bokgi.lab.factor import FactorRequest, study_factor
from bokgi.lab.factor_results import FactorStudy
from bokgi.lab.publishing import write_factor_files
from bokgi.lib.desk import Desk
from bokgi.lib.text.words import Words

FOLDER = "factors"


def run_factor_study(request: FactorRequest, desk: Desk, language: str) -> FactorStudy:
    """Studies the factor, which counts as a trial, and saves the result."""
    return write_factor_files(study_factor(request, desk), desk, Words(language))


def factor_names(desk: Desk) -> list[str]:
    """Returns the names of the saved studies, the newest first."""
    paths = (desk.reports / FOLDER).glob("[!.]*.json")
    return [path.stem for path in sorted(paths, key=lambda path: -path.stat().st_mtime_ns)]


def read_factor_study(desk: Desk, name: str) -> FactorStudy:
    if name not in factor_names(desk):
        raise NotFound("error.factor_study_unknown", name=name)
    try:
        return parse_json((desk.reports / FOLDER / f"{name}.json").read_bytes(), FactorStudy)
    except ValueError as error:
        raise BokgiError("error.factor_study_unreadable", file=f"{name}.json", cause=error) from None


def latest_factor_studies(desk: Desk, limit: int) -> dict[str, FactorStudy]:
    """Returns the newest studies by name, without any whose file is damaged."""
    studies = {}
    for name in factor_names(desk)[:limit]:
        try:
            studies[name] = read_factor_study(desk, name)
        except BokgiError:
            continue
    return studies
