"""Retrospectives and their prescriptions, runs and dead letters, and the history."""

import datetime as dt
import html
import re

import pytest

from bokgi.app.demo.market import LAST_DAY
from bokgi.app.history import day_of
from bokgi.app.learning import all_prescriptions
from bokgi.app.runs import find_run, find_runs
from bokgi.app.submit import run_here
from bokgi.lib.text.words import LANGUAGES, Words, catalogue
from bokgi.web.pages.run_names import stage_name
from bokgi_contracts.brief.events import BriefTrigger
from bokgi_contracts.discovery.events import Trigger
from bokgi_contracts.plan.events import PlanTrigger
from tests.support.browser import SCREENS, visit
from tests.support.web import PLANTED, TOKEN, submit
from tests.web.conftest import PRESCRIPTION

RETRO = "/reports/retro.2026-03-23.week.rules.1"
DISCOVERY = f"discover.{LAST_DAY}.v6.rules.1"
NEVER_RUN = dt.date(2026, 3, 18)
RAW = re.compile(r"`|\bD[1-9]\b|MACRO_PASS|NO_CANDIDATE|\.rules\.\d|RW-\d|bokgi (replay|evaluate|prescriptions)")


def text_of(reply):
    main = reply.text.partition("<main")[2].partition("</main>")[0]
    return html.unescape(re.sub(r"<[^>]*>", " ", re.sub(r'data-figure="[^"]*"', "", main)))


def state_of(desk):
    return next(item.state for item in all_prescriptions(desk) if item.id == PRESCRIPTION)


def park_a_run(desk):
    desk.journal.park("judge", "bokgi.v1.package.d1", b"{}", "TimeoutError: slow", DISCOVERY)
    return desk.journal.dead_letters()[-1].seq


def test_a_prescription_is_approved_and_rolled_back_and_a_stale_button_says_why_not(person, desk):
    assert "applies from the morning brief of" in submit(person, "approve_prescription", prescription=PRESCRIPTION).text
    stale = submit(person, "reject_prescription", prescription=PRESCRIPTION)
    assert (stale.status_code, "state is now: In force" in stale.text, state_of(desk)) == (400, True, "ACTIVE")
    assert "is rolled back" in submit(person, "roll_back_prescription", prescription=PRESCRIPTION).text
    assert state_of(desk) == "ROLLED_BACK"


@pytest.mark.parametrize("lang", LANGUAGES)
def test_reports_and_runs_show_no_codes(client, desk, lang):
    runs = {(run.kind, run.strategy): run.run_id for run in find_runs(desk, limit=100).runs}
    paths = [f"/{page}/{run_id}" for run_id in runs.values() for page in ("reports", "runs")]
    codes = []
    for path in (*paths, "/runs", "/costs", "/days", f"/days/{LAST_DAY}", "/retros", "/lenses", "/prescriptions"):
        page = client.get(path, params={"lang": lang}).raise_for_status()
        codes += (line.strip() for line in text_of(page).splitlines() if RAW.search(line))
        assert "<img src=x" not in page.text
    assert codes == []
    words = Words(lang)
    names = {stage_name(stage.name, words) for run_id in runs.values() for stage in find_run(desk, run_id).stages}
    assert words("web.stage_other") not in names


def test_a_pages_own_sentence_takes_the_place_of_one_that_exists():
    words = Words("en")
    own = [key.removeprefix("on_page.") for key in catalogue("en", "web/review.") if key.startswith("on_page.")]
    assert [key for key in own if key != "gate" and not key.startswith("word.") and words.text(key) is None] == []


def test_the_failed_tab_has_runs_without_data_and_the_apis_failed_does_not(client, desk):
    run = run_here(Trigger(date=dt.date(2021, 3, 2)), desk)
    assert run.status == "DATA_UNAVAILABLE"
    assert run.run_id in client.get("/runs?status=FAILED").text
    assert client.get("/api/runs?status=FAILED").json() == []
    assert [one["run_id"] for one in client.get("/api/runs?status=NO_ANSWER").json()] == [run.run_id]
    assert "Try again" in client.get(f"/runs/{run.run_id}?wait=1").text


def test_a_letter_is_retried_unless_it_cannot_be_read(client, desk):
    retried = client.post("/api/actions/retry_letter", json={"letter": park_a_run(desk)})
    assert retried.json()["result"].startswith(f"discover.{LAST_DAY}.v6.rules.")
    for letter, status in ((1, 409), (99, 400)):
        assert client.post("/api/actions/retry_letter", json={"letter": letter}).status_code == status


def test_a_pick_made_beside_another_strategys_run_opens_as_itself(client, desk):
    day = day_of(desk, "trend", LAST_DAY)
    assert (day.discovery.strategy, day.report) == ("v6", None)
    assert f"/reports/{DISCOVERY}" not in client.get("/days?strategy=trend").text
    page = client.get(f"/days/{LAST_DAY}?strategy=trend")
    assert f"/reports/{DISCOVERY}" not in page.text
    assert day.decision.picks[0].name in text_of(page)
    own = run_here(Trigger(date=LAST_DAY, strategy="trend"), desk)
    assert f"/reports/{own.run_id}" in client.get("/days?strategy=trend").text


def test_a_report_written_too_early_says_so_and_leads_to_one_that_is_whole(client, desk):
    close = run_here(BriefTrigger(date=NEVER_RUN, edition="close"), desk)
    plan = run_here(PlanTrigger(date=NEVER_RUN, judge="rules"), desk)
    assert "Written after" not in client.get(f"/reports/{close.run_id}").text
    run_here(BriefTrigger(date=NEVER_RUN, edition="morning"), desk)
    discovery = run_here(Trigger(date=NEVER_RUN), desk)
    page = text_of(client.get(f"/reports/{close.run_id}"))
    assert (f"not in it: Morning brief, {NEVER_RUN}" in page, "Write it again" in page) == (True, True)
    assert "There was no morning brief" not in page
    again = run_here(BriefTrigger(date=NEVER_RUN, edition="close"), desk)
    assert client.get(f"/api/runs/{close.run_id}/late").json()["newer_run_id"] == again.run_id != close.run_id
    assert client.get(f"/api/runs/{plan.run_id}/late").json()["run_ids"] == [discovery.run_id]


def test_a_holiday_and_a_reversed_span_keep_the_form_in_korean(person):
    pages = [
        person.get("/days?date=2026-03-29"),
        person.get("/days/soon?lang=ko"),
        person.get("/days/2026-03-29"),
        person.get("/lenses?first=2026-03-30&last=2026-03-01"),
        submit(person, "discover", date="2026-03-29"),
    ]
    for page in pages:
        assert 'type="date"' in page.text
    for page in pages[1:]:
        assert re.search(r'class="notice problem"[^>]*>[^<]*[가-힣]', page.text), page.url


@pytest.mark.slow
@pytest.mark.parametrize("screen", SCREENS)
def test_a_week_is_read_its_prescription_decided_and_a_plan_leads_to_today(desk, screen):
    park_a_run(desk)
    with visit(desk, SCREENS[screen]) as user:
        user.open(RETRO)
        assert user.page.locator("details.panel").first.bounding_box()["y"] < SCREENS[screen]["height"]
        user.unfold("Sectors and themes")
        user.check_access()

        user.open("/prescriptions")
        user.follow("Reject")
        user.see("This cannot be undone")
        user.page.go_back()
        user.press("Approve", taps=2)
        user.see("The prescription is approved")
        user.check_access()
        user.follow("Roll back")
        user.page.context.clear_cookies()
        user.press("Roll the prescription back")
        user.fill(token=TOKEN)
        user.press("Log in")
        user.press("Roll the prescription back", taps=2)
        user.see("The prescription is rolled back")
        assert state_of(desk) == "ROLLED_BACK"

        user.open("/deadletters")
        user.see(PLANTED)
        user.check_access()
        user.press("Retry", taps=2)
        user.page.wait_for_url("**/reports/discover.*")
        user.see(PLANTED)

        user.open(f"/days/{LAST_DAY}")
        user.unfold("Run for this date")
        user.check_access()
        user.press("Write the plan")
        user.page.wait_for_url(f"{user.address}/")
