"""Whatever a document says stays text in its HTML."""

import json

import lxml.html
import pytest

from bokgi.lib.reports.render.document import Bullets, Card, Chart, Document, Facts, Notice, Paragraph, Section, Table
from bokgi.lib.reports.render.html import to_fragment, to_html

ODD = """<i a="1" b='2'>&amp; {document} %s</script>"""


def document_saying(text):
    blocks = [
        Paragraph(text),
        Notice(text),
        Bullets([text]),
        Facts([(text, text)]),
        Table([text, text], [(text, text)], numeric=[1]),
        Card(text, text, "good", [text]),
        Chart(text, {"data": [{"name": text, "y": [1.5, None]}]}),
    ]
    return Document("en", text, text, [Section(text, blocks)], banner=text, footer=text)


@pytest.mark.parametrize("form", ["page", "fragment"])
def test_markup_in_any_text_changes_nothing_but_that_text(form, tmp_path):
    def parsed(text):
        document = document_saying(text)
        html = to_html(document, tmp_path, tmp_path / "chart.js", text) if form == "page" else to_fragment(document)
        return lxml.html.fromstring(html)

    plain, odd = parsed("SOMETHING"), parsed(ODD)
    assert [element.tag for element in odd.iter()] == [element.tag for element in plain.iter()]
    assert odd.text_content() == plain.text_content().replace("SOMETHING", ODD)
    assert odd.xpath("//td/@data-label") == [ODD, ODD]
    figures = [{"data": [{"name": ODD, "y": [1.5, None]}]}] if form == "page" else []
    assert list(map(json.loads, odd.xpath("//@data-figure"))) == figures
