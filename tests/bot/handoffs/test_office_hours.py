from datetime import datetime, timedelta

import pytest

from bot.config.loader import load_config
from bot.config.office_hours import OfficeHours
from bot.config.settings import Settings
from bot.container import create_handoff_actions, get_console_url
from bot.conversations.composer import HandoffNotice, ReplyComposer
from bot.errors import UserError
from routing.phrases import PhraseRenderer

LONDON_HOURS = OfficeHours(time_zone="Europe/London", open="09:00-17:30", holidays=["2027-05-03"])
NIGHT_HOURS = OfficeHours(time_zone="Europe/London", open="22:00-06:00", days=["sat"])


@pytest.mark.parametrize(
    ("hours", "start", "minutes", "end"),
    [
        (LONDON_HOURS, "2027-01-04 10:00Z", 60, "2027-01-04 11:00Z"),
        (LONDON_HOURS, "2027-01-04 03:00Z", 60, "2027-01-04 10:00Z"),
        (LONDON_HOURS, "2027-01-08 17:00Z", 60, "2027-01-11 09:30Z"),
        (LONDON_HOURS, "2027-03-26 17:00Z", 60, "2027-03-29 08:30Z"),  # DST starts
        (LONDON_HOURS, "2027-05-01 12:00Z", 60, "2027-05-04 09:00Z"),
        (NIGHT_HOURS, "2027-01-03 05:00Z", 90, "2027-01-09 22:30Z"),
        (NIGHT_HOURS, "2027-03-27 22:00Z", 450, "2027-04-03 21:30Z"),  # that night has seven hours
    ],
)
def test_deadline_counts_only_office_hours(hours, start, minutes, end):
    assert hours.add_working_time(datetime.fromisoformat(start), timedelta(minutes=minutes)) == datetime.fromisoformat(
        end
    )


@pytest.mark.parametrize(
    ("timestamp", "language", "expected_suffix"),
    [
        ("2027-01-02 12:00Z", "en", "back on Monday, January 4, 2027 at 09:00 (Europe/London time)."),
        ("2027-01-02 12:00Z", "zh", "2027年1月4日星期一 09:00（Europe/London 时间）上班。"),
        ("2027-01-04 12:00Z", "en", "They will reply here."),
    ],
)
def test_notice_outside_office_hours_states_next_opening(monkeypatch, timestamp, language, expected_suffix):
    monkeypatch.setattr("bot.conversations.composer.get_current_time", lambda: datetime.fromisoformat(timestamp))

    assert (
        ReplyComposer(PhraseRenderer(), language)
        .compose_notice(HandoffNotice(), "P2", LONDON_HOURS)
        .text.endswith(expected_suffix)
    )


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ('[desk.hours]\ntime_zone = "London"', "desk.hours.time_zone"),
        ('[desk.hours]\ntime_zone = "UTC"\nopen = "9 to 5"', "09:00-17:30"),
        ('[desk.hours]\ntime_zone = "UTC"\ndays = []', "desk.hours.days"),
        ('[desk]\nescalate_to = "@maya"', "Slack member id"),
        ("[desk.priorities.P4]\nreply_minutes = 5", "P4"),
        ('[desk.teams.a]\ncategories = ["x"]\n[desk.teams.b]\ncategories = ["X"]', "already belongs"),
        ('[desk.teams.a]\ncategories = ["x"]\nchannel = "#money"', "channel id"),
        ('[desk.teams.a]\ncategories = ["x"]\nchannel = "C012"', "needs Slack"),
        ('[desk.teams.a]\ncategories = ["x"]\nemail = "support+a@example.com"', "is the support address"),
        ('[drafts]\nchannels = ["mail"]', "drafts.channels"),
    ],
)
def test_invalid_desk_config_error_names_cause(tmp_path, text, expected_message):
    (path := tmp_path / "deskhand.toml").write_text(text)

    with pytest.raises(UserError, match=expected_message):
        create_handoff_actions(Settings(email_address="support@example.com"), load_config(path, required=True))


def test_console_url_falls_back_to_host_and_port():
    assert get_console_url(Settings(public_url="https://example.com/desk/")) == "https://example.com/desk"
    assert get_console_url(Settings(host="::1", port=81)) == "http://[::1]:81"
