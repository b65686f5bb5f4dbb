"""Trying the channels that notifications go to."""

from dataclasses import dataclass

from bokgi.domain.errors import BadInput
from bokgi.gateway.notify.channels import channels
from bokgi.lib.desk import Desk
from bokgi.lib.records.notification_tests import store_delivered_test
from bokgi.lib.settings import Settings
from bokgi.lib.text.words import Words


@dataclass(frozen=True)
class ChannelOutcome:
    channel: str
    state: str
    cause: str = ""


def channel_names(settings: Settings) -> list[str]:
    return [channel.name for channel in channels(settings)]


def try_channels(desk: Desk, words: Words) -> list[ChannelOutcome]:
    """Sends the test message, and notes in the journal if it arrived anywhere."""
    outcomes = send_test_message(desk.settings, words)
    if any(outcome.state == "sent" for outcome in outcomes):
        store_delivered_test(desk.journal)
    return outcomes


def send_test_message(settings: Settings, words: Words) -> list[ChannelOutcome]:
    """Sends one message to each channel that is set up, past the outbox, and returns what became of each."""
    configured = channels(settings)
    if not configured:
        raise BadInput("error.notify_no_channel")
    text = f"{words('notify.test')}\n{words('notify.test_sample')}"
    outcomes = []
    for channel in configured:
        if channel.is_reachable(settings):
            receipt = channel.send(text)
            outcomes.append(ChannelOutcome(channel.name, receipt.fate, receipt.cause))
        else:
            outcomes.append(ChannelOutcome(channel.name, "offline"))
    return outcomes
