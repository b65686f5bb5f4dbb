"""The function that fills each analyst's notebook, by the analyst's name."""

from collections.abc import Callable

from bokgi.lib.analysis.analysts import flow, fundamental, macro, news, risk, sentiment, technical
from bokgi.lib.analysis.dossier import Dossier
from bokgi.lib.analysis.notebook import Notebook
from bokgi_contracts.study.results import Analyst

ANALYSTS: dict[Analyst, Callable[[Dossier], Notebook]] = {
    "technical": technical.fill_notebook,
    "fundamental": fundamental.fill_notebook,
    "news": news.fill_notebook,
    "sentiment": sentiment.fill_notebook,
    "macro": macro.fill_notebook,
    "flow": flow.fill_notebook,
    "risk": risk.fill_notebook,
}
