import json

from hypothesis import given, settings
from hypothesis import strategies as st

from bokgi.assistant.paging import page_of, split
from bokgi.lib.reports.render.json_text import encode_json
from tests.assistant.support import put_together

SCALARS = st.none() | st.booleans() | st.integers(-(10**18), 10**18) | st.floats(-1e9, 1e9) | st.text(max_size=60)
DOCUMENTS = st.recursive(SCALARS, lambda inner: st.lists(inner) | st.dictionaries(st.text(max_size=3), inner))


def pages_of(document, limit):
    parts = list(split(encode_json(document), limit))
    assert max(len(part.data) for part in parts) <= limit
    return [json.loads(page_of(parts, number, "id")) for number in range(1, len(parts) + 1)]


@settings(max_examples=40)
@given(DOCUMENTS, st.integers(30, 120))
def test_any_document_is_cut_into_bounded_pages_that_add_up_to_it(document, limit):
    assert put_together(pages_of(document, limit)) == document


def test_a_table_of_items_too_large_for_a_page_adds_up_too():
    document = {"days": [{"text": "삼성\x1f" * 40, "day": 1}, 2, [[*range(50)]], 3]}
    assert put_together(pages_of(document, 40)) == document


def test_the_first_page_has_the_small_members_and_says_where_the_others_are():
    first, *later = pages_of({"trades": [*range(100, 130)], "grade": "behind", "folds": []}, 50)
    assert first == {
        "page": 1,
        "pages": 4,
        "next": {"tool": "page", "arguments": {"result_id": "id", "page": 2}},
        "on_later_pages": {"trades": [2, 4]},
        "path": [],
        "data": {"grade": "behind", "folds": []},
    }
    assert later[-1] == {"page": 4, "pages": 4, "path": ["trades"], "data": [*range(124, 130)]}


def test_an_amount_keeps_its_digits():
    amount = b"12345678901234567890.10"
    assert [part.data for part in split(b"[" + amount + b"," + amount + b"]", 30)] == [b"[" + amount + b"]"] * 2
