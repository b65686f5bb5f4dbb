"""Syncing with the broker from the web desk."""

from litestar.testing import TestClient

from tests.support.web import ADDRESS, TOKEN, app_of, log_in, submit
from tests.trader.broker.conftest import SECOND, book_shares, desk_of


def test_the_first_sync_brings_in_the_holdings_and_the_next_nothing(kis, user, set_env):
    kis.hold(SECOND, 100, 9_000)
    set_env({"BOKGI_GATEWAY_TOKEN": TOKEN})
    with TestClient(app_of(desk_of(user)), base_url=ADDRESS) as client:
        log_in(client)
        assert "Entries brought in from the broker" in submit(client, "sync_broker").text
        assert "The broker has nothing new" in submit(client, "sync_broker").text
        assert "2. Your holdings · Done" in client.get("/setup").text
        assert "Read only; no order is sent" in client.get("/settings").text
        assert "/actions/unlink_broker" in client.get("/settings").text
        assert "/actions/unlink_broker" not in submit(client, "unlink_broker").text
        assert 'role="alert"' in submit(client, "unlink_broker").text
    assert book_shares(user) == {SECOND: 100}
