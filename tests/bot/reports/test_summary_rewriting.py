import pytest

from bot.reports.summary_rewriting import DigestSummary, get_rewrite_error

CLAIMS = ("12 conversations began (10 the day before)", "9 went quiet", "3 went to a person")
SUMMARY = DigestSummary("{}. Of these, {} and {}.".format(*CLAIMS), CLAIMS)
VALID_REWRITE = "Yesterday, 12 conversations began (10 the day before). While 3 went to a person, 9 went quiet."


def test_reordered_claims_are_accepted():
    assert get_rewrite_error(VALID_REWRITE, SUMMARY) is None


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("12", "13"),
        ("12", "112"),
        ("12", "1.12"),
        ("12", "1 12"),
        ("12", "-12"),
        ("12", "twelve"),
        ("12", "over 12"),
        (", 9 went quiet", ""),
        ("3 went to a person, 9 went quiet", "9 went to a person, 3 went quiet"),
        ("12 conversations began (10", "10 conversations began (12"),
        ("quiet.", "quiet, or 75%."),
        ("quiet.", "quiet, and two complained."),
        ("quiet.", "quiet, and ½ complained."),
        ("quiet.", "quiet, and 9 went quiet."),
        ("quiet.", "quiet. See example.org."),
        ("While", "It is not true that"),
    ],
)
def test_changed_dropped_added_or_swapped_number_is_rejected(old, new):
    assert get_rewrite_error(VALID_REWRITE.replace(old, new), SUMMARY)
