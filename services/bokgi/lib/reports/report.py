"""A report, and the one writer of its files."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Generic, Literal, Self, TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from bokgi.lib.reports.render.chart_script import chart_script
from bokgi.lib.reports.render.document import Document
from bokgi.lib.reports.render.html import to_html
from bokgi.lib.reports.render.markdown import to_markdown
from bokgi.lib.store.files import replacing
from bokgi.lib.text.words import LANGUAGES, Words

V = TypeVar("V")
Format = Literal["md", "html", "json", "csv"]
USUAL_FORMATS: tuple[Format, ...] = ("md", "html", "json")


class Report(Struct, Generic[V], frozen=True):
    """How a kind of value is shown to people, and to programs."""

    document: Callable[[V, Words], Document]
    json: Callable[[V, Words], object]
    csv: Callable[[V], str] | None = None


class ReportFiles(Struct, frozen=True):
    """Where one report's files go, by language and format. `root` has the chart script that all pages share."""

    root: Path
    paths: Mapping[tuple[str, Format], Path]

    @classmethod
    def usual(cls, root: Path, folder: str, name: str) -> Self:
        """Markdown, HTML and JSON, in both languages."""
        kinds = [(language, form) for language in LANGUAGES for form in USUAL_FORMATS]
        return cls(root, {(language, form): root / folder / f"{name}.{language}.{form}" for language, form in kinds})


def write_report(report: Report[V], value: V, files: ReportFiles, *, keep: bool = False) -> V:
    """Writes the files, and returns the value with their paths as its `reports`.

    With `keep`, they are left as they are if all of them exist.
    """
    assert isinstance(value, msgspec.Struct)
    value = replace(value, reports=tuple(map(str, files.paths.values())))
    script = chart_script(files.root)
    if keep and all(path.exists() for path in files.paths.values()):
        return value
    documents: dict[str, Document] = {}
    for (language, form), path in files.paths.items():
        words = Words(language)
        if form in ("md", "html") and language not in documents:
            documents[language] = report.document(value, words)
        if form == "md":
            content = to_markdown(documents[language]).encode()
        elif form == "html":
            content = to_html(documents[language], path.parent, script, words("report.no_script")).encode()
        elif form == "json":
            content = msgspec.json.format(msgspec.json.encode(report.json(value, words)))
        else:
            assert report.csv, "only a report with a table has a CSV file"
            content = report.csv(value).encode()
        with replacing(path) as file:
            file.write(content)
    return value
